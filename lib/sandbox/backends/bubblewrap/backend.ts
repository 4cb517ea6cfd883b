import { type ChildProcess, spawn } from 'node:child_process';
import { closeSync, openSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Duplex } from 'node:stream';
import type { Operation } from '../../progress.ts';
import { SandboxError } from '../../shared/errors.ts';
import { shellLine } from '../../shared/text.ts';
import { trace } from '../../shared/trace.ts';
import { localProcesses } from '../local-processes.ts';
import type { Backend, Engine, Plan } from '../types.ts';
import { hostView } from './host-view.ts';
import { coverInherited } from './inherited.ts';
import { EMPTY_FILE, LAUNCH_PATH, writeLauncher } from './launcher.ts';
import { inScope } from './scope.ts';
import { attachSlirp, slirpFor } from './slirp.ts';

const TIMEOUT_MS = 60_000;
/**
 * Says on descriptor 4 that the mounts are made, then waits for leave to go on. That comes once the sandbox is on
 * record, so a caller that is killed leaves no process that nobody knows of.
 */
const HANDSHAKE = ['/bin/sh', '-c', 'echo >&4 && read -r go <&4 && exec "$@" 4>&-', 'sh'];

const local = localProcesses('bubblewrap');

/** Gives the number of the sandbox's init once it is ready, or `undefined` if the launcher ends first. */
async function whenReady(launcher: ChildProcess, infoPath: string): Promise<number | undefined> {
  const mounted = await new Promise((resolve, reject) => {
    launcher.stdio[4]?.on('error', reject).on('data', () => resolve(true));
    launcher.on('error', reject).on('exit', () => resolve(false));
  });
  return mounted ? JSON.parse(readFileSync(infoPath, 'utf8'))['child-pid'] : undefined;
}

export interface Launched {
  launcher: ChildProcess;
  init: number;
}

/**
 * With `tied`, the sandbox ends with this process. Its command then gets those three descriptors as 7, 8 and 9, and the
 * script as its input.
 */
export async function launch(
  engine: Engine,
  plan: Plan,
  operation: Operation,
  tied?: { descriptors: number[]; script: string },
): Promise<Launched> {
  const cwd = local.filesOf(plan);
  const slirp = slirpFor(plan, operation);
  const command = writeLauncher(
    engine,
    { ...plan, network: Boolean(slirp), command: [...HANDSHAKE, ...plan.command] },
    cwd,
    ['--info-fd', '3'],
    { tied: tied !== undefined },
  );
  const [file = '', ...args] = inScope(plan.limits, command);
  trace(`$ cd ${shellLine([cwd])} && ${shellLine([file, ...args])}`);
  const log = local.openLog(plan);
  // bwrap writes here before it lets its child go on. A pipe to a killed caller would end it, and leave the child waiting.
  const infoPath = join(cwd, 'info');
  const info = openSync(infoPath, 'w', 0o600);
  const env = { PATH: LAUNCH_PATH, ...engine.env };
  const launcher = spawn(file, args, {
    cwd,
    env,
    detached: true,
    stdio: coverInherited(
      [tied ? 'pipe' : 'ignore', log, log, info, 'pipe', 'ignore', 'pipe', ...(tied?.descriptors ?? [])],
      log,
    ),
  });
  launcher.stdin?.on('error', () => {}).end(tied?.script);
  for (const descriptor of [log, info]) closeSync(descriptor);
  const timer = setTimeout(() => launcher.kill('SIGKILL'), TIMEOUT_MS);
  try {
    const pid = await whenReady(launcher, infoPath);
    if (pid === undefined) {
      const message = `bubblewrap failed: ${(await local.backend.lastWords(engine, plan)) || 'it did not start'}`;
      throw new SandboxError('ENGINE_FAILED', message, 'Check the machine with `ai sandbox doctor`.');
    }
    if (slirp) await attachSlirp(slirp, launcher);
    local.noteStarted(plan, pid);
    await new Promise((resolve) => (launcher.stdio[4] as Duplex).write('\n', resolve));
    return { launcher, init: pid };
  } finally {
    clearTimeout(timer);
    for (const stream of launcher.stdio.slice(1)) stream?.destroy();
    if (!tied) launcher.unref();
  }
}

async function start(engine: Engine, plan: Plan, operation: Operation): Promise<void> {
  operation.signal?.throwIfAborted();
  if (local.stateOf(plan) !== 'running') await launch(engine, plan, operation);
}

/** Namespaces over the host's own programs: no daemon and no image. */
export const bubblewrapBackend: Backend = {
  usesImages: false,
  complete: (plan) => ({ ...plan, hostView: hostView(plan, join(local.filesOf(plan), EMPTY_FILE)) }),
  start,
  ...local.backend,
};
