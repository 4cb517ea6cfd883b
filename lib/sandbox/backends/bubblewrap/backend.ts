import { type ChildProcess, spawn } from 'node:child_process';
import { closeSync, createReadStream, openSync, readdirSync, readFileSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import type { Duplex } from 'node:stream';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Operation } from '../../progress.ts';
import { codeOf, SandboxError, unlessMissing } from '../../shared/errors.ts';
import { printable, shellLine } from '../../shared/text.ts';
import { trace } from '../../shared/trace.ts';
import { statePath } from '../../state/home.ts';
import { livePid, processId } from '../../state/process-id.ts';
import { readCached, writeStored } from '../../state/store.ts';
import type { Backend, Engine, Instance, InstanceState, Plan } from '../types.ts';
import { hostView } from './host-view.ts';
import { EMPTY_FILE, LAUNCH_PATH, writeLauncher } from './launcher.ts';
import { inScope } from './scope.ts';
import { attachSlirp, slirpFor } from './slirp.ts';

/** Only a power cut damages this record, and then the sandbox has ended too. */
interface Started {
  /** Process 1 of the sandbox. It ends only after every other process has. */
  init: string;
  labels: Record<string, string>;
}

const TIMEOUT_MS = 60_000;
/**
 * Says on descriptor 4 that the mounts are made, then waits for leave to go on. That comes once the sandbox is on
 * record, so a caller that is killed leaves no process that nobody knows of.
 */
const HANDSHAKE = ['/bin/sh', '-c', 'echo >&4 && read -r go <&4 && exec "$@" 4>&-', 'sh'];

const recordPath = (name: string): string => statePath('bubblewrap', `${name}.json`);
const filesOf = ({ folder }: Instance): string => join(folder, 'bubblewrap');
const logOf = (instance: Instance): string => join(filesOf(instance), 'log');

function stateOf({ name }: Instance): InstanceState {
  const started = readCached<Started>(recordPath(name));
  if (!started) return 'missing';
  return livePid(started.init) ? 'running' : 'stopped';
}

async function lastWords(_engine: Engine, instance: Instance): Promise<string> {
  const size = unlessMissing(() => statSync(logOf(instance)).size);
  if (!size) return '';
  const end = await text(createReadStream(logOf(instance), { start: Math.max(0, size - 4096), end: size }));
  return printable(end.trim(), { multiline: true });
}

/** Gives the number of the sandbox's init once it is ready, or `undefined` if the launcher ends first. */
async function whenReady(launcher: ChildProcess, infoPath: string): Promise<number | undefined> {
  const mounted = await new Promise((resolve, reject) => {
    launcher.stdio[4]?.on('error', reject).on('data', () => resolve(true));
    launcher.on('error', reject).on('exit', () => resolve(false));
  });
  return mounted ? JSON.parse(readFileSync(infoPath, 'utf8'))['child-pid'] : undefined;
}

async function start(engine: Engine, plan: Plan, operation: Operation): Promise<void> {
  operation.signal?.throwIfAborted();
  if (stateOf(plan) === 'running') return;
  const cwd = filesOf(plan);
  const slirp = slirpFor(plan, operation);
  const launch = writeLauncher(
    engine,
    { ...plan, network: Boolean(slirp), command: [...HANDSHAKE, ...plan.command] },
    cwd,
    ['--info-fd', '3'],
  );
  const [file = '', ...args] = inScope(plan.limits, launch);
  trace(`$ cd ${shellLine([cwd])} && ${shellLine([file, ...args])}`);
  // The last run had this file open, and may have changed its mode.
  rmSync(logOf(plan), { force: true });
  const log = openSync(logOf(plan), 'a', 0o600);
  // bwrap writes here before it lets its child go on. A pipe to a killed caller would end it, and leave the child waiting.
  const infoPath = join(cwd, 'info');
  const info = openSync(infoPath, 'w', 0o600);
  const env = { PATH: LAUNCH_PATH, ...engine.env };
  const launcher = spawn(file, args, {
    cwd,
    env,
    detached: true,
    stdio: ['ignore', log, log, info, 'pipe', 'ignore', 'pipe'],
  });
  for (const descriptor of [log, info]) closeSync(descriptor);
  const timer = setTimeout(() => launcher.kill('SIGKILL'), TIMEOUT_MS);
  try {
    const pid = await whenReady(launcher, infoPath);
    if (pid === undefined) {
      const message = `bubblewrap failed: ${(await lastWords(engine, plan)) || 'it did not start'}`;
      throw new SandboxError('ENGINE_FAILED', message, 'Check the machine with `ai sandbox doctor`.');
    }
    if (slirp) await attachSlirp(slirp, launcher);
    writeStored(recordPath(plan.name), { init: processId(pid), labels: plan.labels } satisfies Started);
    await new Promise((resolve) => (launcher.stdio[4] as Duplex).write('\n', resolve));
  } finally {
    clearTimeout(timer);
    for (const stream of launcher.stdio) stream?.destroy();
    launcher.unref();
  }
}

async function stop(_engine: Engine, { name }: Instance): Promise<void> {
  const init = readCached<Started>(recordPath(name))?.init ?? '';
  const deadline = Date.now() + TIMEOUT_MS;
  for (let pid = livePid(init); pid; pid = livePid(init)) {
    if (Date.now() > deadline) {
      const hint = 'A process in it waits for a disk or a network file system. Try again when that answers.';
      throw new SandboxError('ENGINE_FAILED', `The sandbox (process ${pid}) does not end.`, hint);
    }
    try {
      process.kill(pid, 'SIGKILL');
    } catch (error) {
      if (codeOf(error) !== 'ESRCH') throw error;
    }
    await sleep(2);
  }
}

/** Namespaces over the host's own programs: no daemon and no image. */
export const bubblewrapBackend: Backend = {
  usesImages: false,
  complete: (plan) => ({ ...plan, hostView: hostView(plan, join(filesOf(plan), EMPTY_FILE)) }),
  start,
  states: async (_engine, instances) => instances.map(stateOf),
  lastWords,
  stop,
  async remove(engine, instance) {
    await stop(engine, instance);
    rmSync(filesOf(instance), { recursive: true, force: true });
    rmSync(recordPath(instance.name), { force: true });
  },
  async labelled(_engine, label, value) {
    const files = unlessMissing(() => readdirSync(statePath('bubblewrap'))) ?? [];
    const names = files.filter((file) => file.endsWith('.json')).map((file) => file.slice(0, -'.json'.length));
    return names.filter((name) => readCached<Started>(recordPath(name))?.labels[label] === value);
  },
};
