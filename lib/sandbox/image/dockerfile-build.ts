import { chmodSync, copyFileSync, mkdirSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { engineRun } from '../backends/engine-cli.ts';
import { unlessMissing } from '../shared/errors.ts';
import { digest } from '../state/hash.ts';
import type { Build } from './build.ts';
import { CA_VARIABLES } from './build-settings.ts';
import type { UserDockerfile } from './dockerfile.ts';
import { buildFailed } from './failures.ts';
import { imageId, SIGNATURE_LABEL, tagOf } from './names.ts';
import { withBuildFolder } from './scratch.ts';
import { streamEngine } from './stream.ts';

const CA_PATH = '/etc/agent-infra-ca.pem';

/** An image that holds only the host's CAs. It is how a file from outside the context reaches every kind of builder. */
async function certificateImage({ engine, settings, signal }: Build, scratch: string): Promise<string> {
  const signature = digest(settings.certificates);
  const tag = tagOf(signature);
  if (await imageId(engine, tag)) return tag;
  const context = join(scratch, 'ca');
  mkdirSync(context);
  writeFileSync(join(context, 'ca.pem'), settings.certificates);
  chmodSync(join(context, 'ca.pem'), 0o644);
  writeFileSync(join(context, 'Dockerfile'), `FROM scratch\nLABEL ${SIGNATURE_LABEL}=${signature}\nCOPY ca.pem /\n`);
  await engineRun(engine, ['build', `--tag=${tag}`, context], { signal });
  return tag;
}

/** The user's text, with the CAs and the registry given to each stage. An ARG lasts only as long as the build. */
function withHostSettings({ text, stageLines }: UserDockerfile, certificates: string): string {
  const added = [
    `COPY --from=${certificates} /ca.pem ${CA_PATH}`,
    ...CA_VARIABLES.map((name) => `ARG ${name}=${CA_PATH}`),
    'ARG npm_config_registry',
  ];
  return text
    .split('\n')
    .flatMap((line, number) => (stageLines.includes(number) ? [line, ...added] : line))
    .join('\n');
}

/** Builds the user's Dockerfile. */
export async function buildDockerfile(build: Build, dockerfile: UserDockerfile): Promise<void> {
  const { engine, settings, network, signal, onProgress } = build;
  onProgress?.({ type: 'step', message: `Building the image: ${basename(dockerfile.path)}` });
  await withBuildFolder(async (scratch) => {
    const file = join(scratch, 'Dockerfile');
    writeFileSync(file, withHostSettings(dockerfile, await certificateImage(build, scratch)));
    unlessMissing(() => copyFileSync(`${dockerfile.path}.dockerignore`, `${file}.dockerignore`));
    // Builders keep the proxy arguments out of the history. Their values go by name, so they are in no command line.
    // The registry does enter the history, so it has stars for a token, and must not overrule the borrowed file's.
    const registry = dockerfile.wantsNpmrc && settings.registry?.includes('*') ? undefined : settings.registry;
    const buildArgs = { ...settings.proxy, ...(registry && { npm_config_registry: registry }) };
    const args = [
      ...['build', `--file=${file}`, `--tag=${build.tag}`, '--force-rm'],
      ...Object.entries(build.labels).map(([key, value]) => `--label=${key}=${value}`),
      ...Object.keys(buildArgs).map((name) => `--build-arg=${name}`),
      ...(dockerfile.wantsNpmrc ? ['--secret=id=npmrc,env=AGENT_INFRA_NPMRC'] : []),
      ...(network ? [`--network=${network}`] : []),
      ...(build.refresh ? ['--no-cache'] : []),
      ...Object.entries(dockerfile.args).map(([name, value]) => `--build-arg=${name}=${value}`),
      ...(dockerfile.target ? [`--target=${dockerfile.target}`] : []),
      dockerfile.context,
    ];
    const env = {
      ...buildArgs,
      BUILDKIT_PROGRESS: 'plain',
      ...(dockerfile.wantsNpmrc && { AGENT_INFRA_NPMRC: `${settings.npmrc}\n`, DOCKER_BUILDKIT: '1' }),
    };
    const log = await streamEngine(engine, args, { signal, onProgress, env, secrets: settings.secrets });
    if (log)
      throw buildFailed(
        dockerfile.path,
        log,
        `Mend the Dockerfile and try again. Its context is ${dockerfile.context}.`,
      );
  });
}
