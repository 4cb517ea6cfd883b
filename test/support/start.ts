import { mkdirSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { startBubblewrap } from './engines/bubblewrap.ts';
import type { StartedEngine } from './engines/client.ts';
import { startDocker, startsOwnDocker } from './engines/docker.ts';
import { ensureNodeImage } from './engines/images.ts';
import { install, type Needs } from './engines/install.ts';
import { startPodman, startRootlessPodman } from './engines/podman.ts';
import { findProgram, machineEnvironment } from './environment.ts';
import {
  checkout,
  dataFolder,
  ENGINE_NAMES,
  type EngineName,
  isRoot,
  MACHINE_VARIABLE,
  type Machine,
  runFolder,
} from './machine.ts';
import { isAlive } from './processes.ts';

const TOOLS: Needs = {
  ps: 'procps',
  tmux: 'tmux',
  zsh: 'zsh',
  fish: 'fish',
  curl: 'curl',
  ip: 'iproute2',
  iptables: 'iptables',
  slirp4netns: 'slirp4netns',
  'git-lfs': 'git-lfs',
  gpg: 'gnupg',
  gh: 'gh',
  sshd: 'openssh-server',
  'ssh-keygen': 'openssh-client',
};
const PODMAN: Needs = { podman: 'podman', runc: 'runc', catatonit: 'catatonit' };
const ENGINES: Record<EngineName, { needs: Needs; start: () => Promise<StartedEngine> }> = {
  docker: { needs: startsOwnDocker() ? { dockerd: 'docker.io' } : { docker: 'docker.io' }, start: startDocker },
  podman: { needs: isRoot ? PODMAN : {}, start: startPodman },
  'podman-rootless': {
    needs: isRoot ? { ...PODMAN, newuidmap: 'uidmap' } : { podman: 'podman' },
    start: startRootlessPodman,
  },
  bubblewrap: { needs: { bwrap: 'bubblewrap' }, start: startBubblewrap },
};

function wantedEngines(setting: string): EngineName[] {
  if (setting === 'none') return [];
  if (setting === 'all') return ENGINE_NAMES.filter((name) => isRoot || name !== 'podman');
  const names = setting.split(/[\s,]+/).filter(Boolean);
  const unknown = names.find((name) => !Object.hasOwn(ENGINES, name));
  if (unknown) throw new Error(`No engine is called ${unknown}. Name all, none, or some of ${ENGINE_NAMES.join(',')}.`);
  return ENGINE_NAMES.filter((name) => names.includes(name));
}

/** Runs in one checkout share its engines. The function returned tells whether this run was the last to leave. */
function joinRuns(names: EngineName[]): (name: EngineName) => boolean {
  if (!isRoot) return () => true;
  const folder = (name: EngineName): string => join(runFolder, 'users', name);
  mkdirSync(dataFolder, { recursive: true });
  for (const name of names) {
    mkdirSync(folder(name), { recursive: true });
    writeFileSync(join(folder(name), String(process.pid)), '');
  }
  return (name) => {
    rmSync(join(folder(name), String(process.pid)), { force: true });
    return !readdirSync(folder(name)).map(Number).some(isAlive);
  };
}

/** Builds the package, starts the engines and publishes them for `machine()`. Returns the function that stops them. */
export async function startMachine(
  setting = process.env.AGENT_INFRA_TEST_ENGINES || 'all',
): Promise<() => Promise<void>> {
  const names = wantedEngines(setting);
  const strict = setting !== 'all' || Boolean(process.env.CI);
  const problems: string[] = [];
  const note = (subject: string) => (error: Error) => void problems.push(`${subject}: ${error.message}`);
  const images =
    isRoot && findProgram('micromamba') && process.env.AGENT_INFRA_TEST_IMAGES !== 'pull' ? 'stand-in' : 'pull';

  if (setting === 'all') await install(TOOLS).catch(note('tools'));
  const installed: EngineName[] = [];
  for (const name of names) {
    await install(ENGINES[name].needs).then(() => installed.push(name), note(name));
  }
  const [env] = await Promise.all([
    machineEnvironment(),
    execa(process.execPath, ['--import', 'tsx', 'scripts/build.ts'], { cwd: checkout }),
  ]);
  const machine: Machine = { env, engines: [], images, strict };
  process.env[MACHINE_VARIABLE] = JSON.stringify(machine);

  const leave = joinRuns(installed);
  const started: StartedEngine[] = [];
  const stop = async (): Promise<void> => {
    await Promise.all(started.map((each) => leave(each.engine.name) && each.stop?.()));
  };
  const start = async (name: EngineName): Promise<StartedEngine> => {
    const one = await ENGINES[name].start();
    started.push(one);
    await ensureNodeImage(one.engine);
    return one;
  };
  const ready = await Promise.all(installed.map((name) => start(name).catch(note(name))));
  machine.engines = ready.flatMap((each) => each?.engine ?? []);
  process.env[MACHINE_VARIABLE] = JSON.stringify(machine);

  if (problems.length > 0 && (strict || machine.engines.length === 0)) {
    await stop();
    throw new Error(`The tests cannot be set up.\n${problems.join('\n')}`);
  }
  for (const problem of problems) console.error(`Testing without ${problem}`);
  return stop;
}
