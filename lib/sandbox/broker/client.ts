import { spawn } from 'node:child_process';
import { closeSync, openSync } from 'node:fs';
import type { Duplex } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { type CallOptions, Peer } from '../channel/calls.ts';
import { connectUnix } from '../channel/unix-socket.ts';
import { installedBuild, packageFile } from '../package-files.ts';
import { codeOf, SandboxError } from '../shared/errors.ts';
import { makePrivateFolder, statePath } from '../state/home.ts';
import { makeRoom } from '../state/reserve.ts';

const SUCCESSOR_MS = 3000;
const START_TIMEOUT_MS = 30_000;
/** What git and the engines' clients need. The broker outlives the shell that starts it, and gets no key this way. */
const INHERITED =
  /^(PATH|HOME|USER|LOGNAME|TMPDIR|LANG|XDG_\w+|DBUS_SESSION_BUS_ADDRESS|GIT_CONFIG_(GLOBAL|SYSTEM|NOSYSTEM)|GIT_EXEC_PATH)$/;

/** In a folder of its own, which only the user can enter whoever made the state folder. */
export function brokerSocket(): string {
  return statePath('run', 'broker.sock');
}

export function helperEnv(): NodeJS.ProcessEnv {
  const inherited = Object.entries(process.env).filter(([name]) => INHERITED.test(name));
  return { ...Object.fromEntries(inherited), AGENT_INFRA_HOME: statePath() };
}

async function connectIfRunning(): Promise<Duplex | undefined> {
  try {
    return await connectUnix(brokerSocket());
  } catch (error) {
    if (['ENOENT', 'ECONNREFUSED', 'ECONNRESET', 'EAGAIN'].includes(codeOf(error) ?? '')) return undefined;
    throw error;
  }
}

export function brokerArguments(): string[] {
  return ['--max-semi-space-size=4', '--expose-gc', packageFile('dist/broker.cjs')];
}

let starting: Promise<void> | undefined;

/** Several clients may each start a broker; all but one of those exit at once. */
export async function startBroker(): Promise<void> {
  makeRoom();
  makePrivateFolder(statePath('run'));
  const log = statePath('run', 'broker.log');
  let exited = true;
  let nextTry = 0;
  for (const began = Date.now(); Date.now() - began < START_TIMEOUT_MS; await sleep(5)) {
    if (exited && Date.now() > nextTry) {
      exited = false;
      const output = openSync(log, 'a', 0o600);
      const child = spawn(process.execPath, brokerArguments(), {
        cwd: '/',
        env: helperEnv(),
        detached: true,
        stdio: ['ignore', output, output],
      });
      closeSync(output);
      const ended = (): void => {
        exited = true;
        nextTry = Date.now() + 200;
      };
      child.on('error', ended).on('exit', ended).unref();
    }
    const stream = await connectIfRunning();
    if (!stream) continue;
    stream.destroy();
    return;
  }
  throw new SandboxError('BROKER_FAILED', 'The background process did not start.', `Look at ${log}.`);
}

async function connect(startIfNeeded: boolean): Promise<Duplex> {
  for (;;) {
    const stream = await connectIfRunning();
    if (stream) return stream;
    if (!startIfNeeded) throw new SandboxError('BROKER_ABSENT', 'No sandbox is running.', 'Start one first.');
    starting ??= startBroker().finally(() => {
      starting = undefined;
    });
    await starting;
  }
}

/** Gives a broker's keeper, or a newer version's client, a moment to start the next one before this process would. */
export async function awaitNextBroker(): Promise<void> {
  for (const began = Date.now(); Date.now() - began < SUCCESSOR_MS; await sleep(10)) {
    if ((await connectIfRunning())?.destroy()) return;
  }
}

let askedForOwnBuild = false;

/** Asks again where the broker went away meanwhile, so every service must be safe to repeat. */
function brokerPeer(startIfNeeded: boolean): Peer {
  const socket = Peer.over(() => connect(startIfNeeded));
  return new Peer(async (service, params, options) => {
    for (let attempt = 1; ; attempt++) {
      try {
        // A broker from another version of the package makes way. Each process asks that once: two installs whose
        // commands both reconnect would otherwise take turns for ever.
        const build = askedForOwnBuild ? undefined : installedBuild().id;
        askedForOwnBuild = true;
        return await socket.open('request', { service, params, build }, options);
      } catch (error) {
        if (codeOf(error) !== 'CHANNEL_LOST' || attempt === 5) throw error;
        await sleep(20 * attempt);
      }
    }
  });
}

/** The user's broker, started on demand. */
export const broker: Peer = brokerPeer(true);

/** Calls the broker only if there is one. */
export async function callIfRunning<T>(service: string, params: object, options?: CallOptions): Promise<T | undefined> {
  try {
    return await brokerPeer(false).call<T>(service, params, options);
  } catch (error) {
    if (codeOf(error) === 'BROKER_ABSENT') return undefined;
    throw error;
  }
}

function routed(route: 'worker' | 'feature', name: string): Peer {
  return new Peer((service, params, options) =>
    broker.open(route, { name, env: process.env, service, params }, options),
  );
}

/** The worker in a running sandbox. Calls throw SANDBOX_NOT_RUNNING otherwise. */
export function workerOf({ name }: { name: string }): Peer {
  return routed('worker', name);
}

/** The `services` of the broker's features, for a running sandbox. */
export function featuresOf({ name }: { name: string }): Peer {
  return routed('feature', name);
}

/** Calls a service of the broker for one sandbox. */
export function tellBroker<T>(
  service: string,
  { name }: { name: string },
  params: object = {},
  options?: CallOptions,
): Promise<T> {
  return broker.call<T>(service, { name, env: process.env, ...params }, options);
}
