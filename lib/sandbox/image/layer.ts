import { homedir } from 'node:os';
import { join } from 'node:path';
import { readerOf } from '../../runtimes/files.ts';
import { engineRun } from '../backends/engine-cli.ts';
import type { Engine } from '../backends/types.ts';
import { shellQuote } from '../shared/text.ts';
import type { Build } from './build.ts';
import { CA_VARIABLES } from './build-settings.ts';
import { builderName, removeBuilder, sweepBuilders } from './builders.ts';
import { buildFailed } from './failures.ts';
import { copyMicromamba, NEEDS_MICROMAMBA } from './micromamba.ts';
import type { ImageStep, Recipe } from './recipe.ts';
import { streamEngine } from './stream.ts';

/** Every engine mounts memory on /dev/shm, and a commit leaves mounts out. */
const SETTINGS = '/dev/shm/agent-infra';

/** Keeps the client from putting proxies, passwords and all, in the container's settings, which a commit would keep. */
function withoutProxies({ backend }: Engine): string[] {
  if (backend === 'podman') return ['--http-proxy=false'];
  // Docker takes them from its config.json, and has no option against that but to set each variable.
  const config = readerOf(process.env.DOCKER_CONFIG || join(homedir(), '.docker'))('config.json');
  if (!/"proxies"/i.test(config ?? '')) return [];
  const names = ['http_proxy', 'https_proxy', 'ftp_proxy', 'all_proxy', 'no_proxy'];
  return names.flatMap((name) => [`--env=${name}=`, `--env=${name.toUpperCase()}=`]);
}

/** What the container's shell reads on stdin. It is the only way by which the host's settings travel. */
export function programOf(
  { recipe, settings }: { recipe: Pick<Recipe, 'standard' | 'prelude'>; settings: Build['settings'] },
  step: ImageStep,
): string {
  const files = {
    'ca.pem': settings.certificates,
    npmrc: settings.npmrc,
    'mirror.list': recipe.standard ? settings.mirrors : '',
    // By a trap, so that a script that calls `exit` is cleaned up after too.
    'step.sh': `${recipe.prelude}\ntrap '[ $? != 0 ] || clean_up' EXIT\n${step.script.replaceAll('\r\n', '\n')}\n`,
  };
  const env = {
    SETTINGS,
    HOME: '/root',
    ...Object.fromEntries(CA_VARIABLES.map((name) => [name, `${SETTINGS}/ca.pem`])),
    ...settings.proxy,
    ...(settings.condaMirror && { MAMBA_CHANNEL_ALIAS: settings.condaMirror }),
  };
  return [
    `set -e; umask 077; mkdir ${SETTINGS}`,
    ...Object.entries(files).map(([name, text]) => `printf %s ${shellQuote(text)} >${SETTINGS}/${name}`),
    ...Object.entries(env).map(([name, value]) => `export ${name}=${shellQuote(value)}`),
    `umask 022; exec sh -e ${SETTINGS}/step.sh </dev/null\n`,
  ].join('\n');
}

/**
 * Runs a step in a container and commits the result. Unlike a Dockerfile, that can be given tokens on every builder
 * without leaving them in the image, its history or a command line.
 */
export async function buildLayer(build: Build, parent: string, step: ImageStep): Promise<void> {
  const { engine, network, signal, onProgress } = build;
  onProgress?.({ type: 'step', message: `Building the image: ${step.name}` });
  await sweepBuilders(engine);
  const name = builderName();
  const args = [
    ...['run', '--interactive', `--name=${name}`, '--user=0:0', '--workdir=/', '--entrypoint=', '--log-driver=none'],
    ...(network ? [`--network=${network}`] : []),
    ...withoutProxies(engine),
    ...[parent, 'sh'],
  ];
  try {
    const input = programOf(build, step);
    const options = { signal, onProgress, input, secrets: build.settings.secrets };
    let log = await streamEngine(engine, args, options);
    if (log?.includes(NEEDS_MICROMAMBA)) {
      await copyMicromamba(build, name);
      log = await streamEngine(engine, ['start', '--attach', '--interactive', name], options);
    }
    if (log) throw buildFailed(step.name, log, 'Mend what the log names and try again; finished layers are kept.');
    const labels = Object.entries(build.labels).map(([key, value]) => `LABEL ${key}="${value}"`);
    const changes = [...labels, 'ENV LANG=C.UTF-8'].map((change) => `--change=${change}`);
    await engineRun(engine, ['commit', ...changes, name, build.tag], { signal });
  } finally {
    await removeBuilder(engine, name);
  }
}
