import { basename } from 'node:path';
import type { Config } from '../config/types.ts';
import type { Operation } from '../progress.ts';
import { SandboxError } from '../shared/errors.ts';
import { probeBubblewrap } from './bubblewrap/probe.ts';
import { probeContainerEngine } from './container/probe.ts';
import { hostEngine } from './host.ts';
import { findProgram } from './programs.ts';
import type { BackendName, Engine } from './types.ts';

export type EngineSettings = Pick<Config, 'backend' | 'engine' | 'channel' | 'kubernetes'>;

/** `host` is never among those that are tried. */
type Isolating = Exclude<BackendName, 'host'>;

/** What `auto` tries, in order of preference. */
const AUTOMATIC: Isolating[] = ['docker', 'podman', 'bubblewrap'];

const PROGRAMS: Record<Isolating, string> = {
  docker: 'docker',
  podman: 'podman',
  bubblewrap: 'bwrap',
  kubernetes: 'kubectl',
};

const INSTALL: Record<Isolating, string> = {
  docker: process.platform === 'darwin' ? 'Run `brew install colima docker`, then `colima start`.' : 'Install Docker.',
  podman: 'Install Podman.',
  kubernetes: 'Install kubectl.',
  bubblewrap: "Install the package `bubblewrap` with the system's package manager.",
};

/** The backends that the settings allow, best first. */
export function candidates({ backend, engine }: EngineSettings): BackendName[] {
  if (backend !== 'auto') return [backend];
  // Whoever names a program wants that one, not whatever else works.
  return engine ? [AUTOMATIC.find((name) => basename(engine).includes(PROGRAMS[name])) ?? 'docker'] : AUTOMATIC;
}

async function probe(backend: BackendName, config: EngineSettings, operation: Operation): Promise<Engine> {
  if (backend === 'host') return hostEngine();
  if (backend === 'bubblewrap' && process.platform !== 'linux') {
    throw new SandboxError('ENGINE_UNSUPPORTED', 'bubblewrap runs only on Linux.', 'Use Docker or Podman.');
  }
  // `engine` is often set for containers in the user's file, and must not spoil `--backend bubblewrap`.
  const fits =
    backend === 'docker' || backend === 'podman' || basename(config.engine ?? '').includes(PROGRAMS[backend]);
  const named = fits ? config.engine : undefined;
  const program = named ?? PROGRAMS[backend];
  const binary = findProgram(program);
  if (!binary) {
    if (named)
      throw new SandboxError(
        'INVALID_CONFIG',
        `${named} was not found.`,
        'Correct or remove `engine` in the settings.',
      );
    throw new SandboxError('ENGINE_MISSING', `${program} was not found.`, INSTALL[backend]);
  }
  if (backend === 'bubblewrap') return probeBubblewrap(binary, operation);
  if (backend === 'kubernetes') {
    return (await import('./kubernetes/probe.ts')).probeCluster(binary, config.kubernetes, operation);
  }
  const engine = await probeContainerEngine(backend, binary, operation);
  return { ...engine, channel: engine.remote ? 'exec' : (config.channel ?? engine.channel) };
}

/** Gives the engine if it works, or else why it does not. */
export async function tryEngine(
  backend: BackendName,
  config: EngineSettings,
  operation: Operation = {},
): Promise<Engine | SandboxError> {
  try {
    return await probe(backend, config, operation);
  } catch (error) {
    operation.signal?.throwIfAborted();
    if (error instanceof SandboxError) return error;
    const hint = `Repair or reinstall ${backend}.`;
    return new SandboxError('ENGINE_FAILED', `${backend} cannot be run: ${(error as Error).message}`, hint);
  }
}

/** The first allowed backend that works. Once one has been found, finding it again starts no process. */
export async function chooseEngine(config: EngineSettings, operation: Operation = {}): Promise<Engine> {
  const failures: [BackendName, SandboxError][] = [];
  for (const backend of candidates(config)) {
    const found = await tryEngine(backend, config, operation);
    if (found instanceof SandboxError) {
      failures.push([backend, found]);
      continue;
    }
    for (const [name, { code, message }] of failures) {
      if (code === 'ENGINE_MISSING') continue;
      operation.onProgress?.({ type: 'notice', message: `Using ${backend} instead of ${name}. ${message}` });
    }
    return found;
  }
  const [only] = failures;
  if (only && failures.length === 1) throw new SandboxError('NO_BACKEND', only[1].message, only[1].hint);
  throw new SandboxError(
    'NO_BACKEND',
    ['No sandbox backend works here.', ...failures.map(([, { message }]) => `  ${message}`)].join('\n'),
    ['Any one of these is enough.', ...failures.map(([name, { hint }]) => `  ${name}: ${hint}`)].join('\n'),
  );
}
