import { EventEmitter, once } from 'node:events';
import type { Duplex } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { engineEnv } from '../backends/engine-cli.ts';
import { backendOf } from '../backends/index.ts';
import type { Engine } from '../backends/types.ts';
import { Peer, type Services, Streamed } from '../channel/calls.ts';
import { lostChannel, noAnswer } from '../channel/frames.ts';
import { recordRename } from '../git/renamed.ts';
import { GitSync } from '../git/sync/git-sync.ts';
import { sandboxLock } from '../lifecycle/locked.ts';
import { type BaseRecord, instanceOf, type SandboxRecord } from '../records/record.ts';
import { readRecord } from '../records/store.ts';
import { SandboxError, toSandboxError } from '../shared/errors.ts';
import { withoutSandboxPaths } from '../shared/host-paths.ts';
import { withLock } from '../state/lock.ts';
import type { FeatureLink } from './features.ts';
import { recall, remember } from './memory.ts';
import { watchPointer } from './pointer-watch.ts';
import { openTransport, type Transport } from './transport.ts';
import { WorkCounter } from './work-counter.ts';
import { WorkerSession } from './worker-session.ts';

const FIRST_SYNC_MS = 250;
const CONNECT_TIMEOUT_MS = 20_000;
const CLOSE_TIMEOUT_MS = 5000;
const MAX_CHECK_PAUSE_MS = 10_000;

export function notRunning({ branch }: { branch?: string }): SandboxError {
  if (branch === undefined) return new SandboxError('SANDBOX_NOT_RUNNING', 'The sandbox has ended.', 'Make another.');
  return new SandboxError(
    'SANDBOX_NOT_RUNNING',
    `The sandbox of ${branch} is not running.`,
    'Start it with `ai sandbox start`.',
  );
}

/** The broker's side of one running sandbox. */
export class Link<R extends BaseRecord = SandboxRecord> {
  /** The worker. A call waits for a channel that is being reopened. */
  readonly channel: Peer = Peer.over(async () => (await this.#connected()).request());
  features: FeatureLink[] = [];
  /** Present once the sandbox's git directory is made. */
  work: { git: GitSync; counter: WorkCounter; pointer: { close(): void } } | undefined;
  readonly #events = new EventEmitter().setMaxListeners(0);
  #transport: Transport | undefined;
  #session: WorkerSession | undefined;
  #ready = false;
  #listening: Promise<unknown> = Promise.resolve();
  /** Settles once the link has the record that was last saved for it. */
  rereading: Promise<void> = Promise.resolve();
  #checks = 0;
  /** Why a remote engine did not answer when it was last asked. */
  #unreachable: SandboxError | undefined;
  #checkTimer: NodeJS.Timeout | undefined;
  #closing: Promise<void> | undefined;

  constructor(
    public record: R,
    private readonly onClosed: () => void,
  ) {}

  /** The environment of the last client that used the sandbox. After a reboot, the broker's own bare one. */
  get hostEnv(): NodeJS.ProcessEnv {
    return this.recall<NodeJS.ProcessEnv>('env') ?? process.env;
  }

  /** A remote engine's client needs the user's SSH agent or cloud login, which the broker's own environment lacks. */
  get #engine(): Engine {
    const { engine } = this.record;
    return engine.remote ? { ...engine, env: engineEnv(engine, this.hostEnv) as Engine['env'] } : engine;
  }

  get connected(): boolean {
    return this.#ready;
  }

  get git(): GitSync {
    if (!this.work) throw notRunning(this.record);
    return this.work.git;
  }

  /** Holds a JSON value in memory only, until the sandbox is removed or no sandbox runs. It outlives a killed broker. */
  remember(key: string, value: unknown): void {
    remember(this.record.name, key, value);
  }

  recall<T>(key: string): T | undefined {
    return recall(this.record.name, key) as T | undefined;
  }

  async open(features: ((link: this) => FeatureLink | Promise<FeatureLink>)[]): Promise<void> {
    this.features = await Promise.all(features.map((feature) => feature(this)));
    this.#transport = await openTransport(
      this.record,
      () => this.#engine,
      (stream) => this.#accept(stream),
    );
  }

  async meetClient(env: NodeJS.ProcessEnv): Promise<void> {
    this.remember('env', withoutSandboxPaths(env));
    await Promise.all(this.features.map((feature) => feature.onClient?.(env)));
  }

  /** Waits for the worker of a sandbox that has been started. Throws SANDBOX_NOT_RUNNING if it has ended. */
  async reach(): Promise<void> {
    if (!this.#session) this.#transport?.dial();
    await this.#connected();
    await Promise.all([this.#listening, this.rereading]);
  }

  /** Starts syncing. The record is that of a sandbox which is now whole. */
  begin(record: R & SandboxRecord): void {
    if (this.work || this.#closing) return;
    const git = this.#startWork(record);
    if (!this.#ready) return;
    // The first round has nothing to carry, and would compete with the user's first command. A commit comes sooner.
    const units = record.submodules.map(({ unit }) => unit);
    this.channel.call('git.watch', { units }, { timeoutMs: CONNECT_TIMEOUT_MS }).catch(() => {});
    setTimeout(() => git.soon(), FIRST_SYNC_MS);
  }

  /** Takes up a record whose branch was renamed or whose repository moved. The channel and its commands stay. */
  reread(): Promise<void> {
    const swap = async (): Promise<void> => {
      const record = readRecord<R & SandboxRecord>(this.record.name);
      if (!this.work || !record) return;
      if (record.branch === this.record.branch && isDeepStrictEqual(record.repo, this.record.repo)) return;
      for (const part of [this.work.counter, this.work.pointer]) part.close();
      await this.work.git.close();
      if (this.#closing) return;
      this.#startWork(record).soon();
      await this.work.git.settled();
    };
    this.rereading = this.rereading.then(swap).catch(console.error);
    return this.rereading;
  }

  #startWork(record: R & SandboxRecord): GitSync {
    this.record = record;
    const counter = new WorkCounter(record);
    const followRename = (): unknown =>
      withLock(sandboxLock(record.name), () => recordRename(record.name)).then(() => this.reread(), console.error);
    this.work = {
      counter,
      git: new GitSync(record, this.channel, () => counter.invalidate(), followRename),
      pointer: watchPointer(this, record),
    };
    if (!this.#ready) this.#checkLater();
    return this.work.git;
  }

  close(): Promise<void> {
    this.#closing ??= (async () => {
      clearTimeout(this.#checkTimer);
      this.#ready = false;
      this.#events.emit('change');
      this.#transport?.close();
      this.#session?.close();
      const parts = [...this.features, this.work?.counter, this.work?.pointer, this.work?.git];
      // Host git can be stuck on a FIFO in the worktree, and that must not keep the sandbox from being removed.
      await Promise.race([Promise.allSettled(parts.map(async (part) => part?.close?.())), sleep(CLOSE_TIMEOUT_MS)]);
      this.onClosed();
    })();
    return this.#closing;
  }

  /** Tells the worker to listen for the features again, after one has changed its `listeners`. */
  listen(): Promise<unknown> {
    const addresses = this.features.flatMap(({ listeners }) => Object.keys(listeners ?? {}));
    this.#listening = this.channel.call('listen', { addresses }, { timeoutMs: CONNECT_TIMEOUT_MS });
    this.#listening.catch(() => {});
    return this.#listening;
  }

  async #connected(): Promise<WorkerSession> {
    if (!this.#ready && !this.#closing) {
      this.#checkLater();
      await once(this.#events, 'change', { signal: AbortSignal.timeout(CONNECT_TIMEOUT_MS) }).catch(() => {
        throw this.#unreachable ?? noAnswer(CONNECT_TIMEOUT_MS);
      });
    }
    if (this.#closing) throw notRunning(this.record);
    if (!this.#session) throw lostChannel();
    return this.#session;
  }

  #insideServices(): Services {
    const connection = ({ address }: { address: string }): Streamed => {
      const listener = this.features.find(({ listeners }) => Object.hasOwn(listeners ?? {}, address))?.listeners?.[
        address
      ];
      if (!listener) throw lostChannel();
      return new Streamed(listener);
    };
    const own: Services = { connection, 'git.changed': () => this.work?.git.soon() };
    return Object.assign({}, ...this.features.map(({ insideServices }) => insideServices), own);
  }

  #accept(stream: Duplex): void {
    if (this.#session || this.#closing) {
      stream.on('error', () => {}).destroy();
      return;
    }
    this.#session = new WorkerSession(stream, () => this.#insideServices(), {
      ready: () => {
        this.#ready = true;
        this.#checks = 0;
        this.#unreachable = undefined;
        void this.listen();
        this.#events.emit('change');
        this.work?.git.soon();
      },
      closed: () => {
        this.#ready = false;
        this.#session = undefined;
        this.#checkLater();
      },
    });
    // From the start, since no other channel is opened while one that hangs in its login is there.
    if (this.record.engine.remote) this.#session.closeWhenSilent();
    else if (this.record.engine.channel === 'socket') this.#session.closeUnlessGreeted();
  }

  /** While there is no channel, asks the engine now and then whether the sandbox still runs. */
  #checkLater(): void {
    if (this.#checkTimer || this.#closing) return;
    const check = async (): Promise<void> => {
      const engine = this.#engine;
      const found = this.#ready
        ? []
        : await backendOf(engine)
            .states(engine, [instanceOf(this.record)])
            .catch(toSandboxError);
      this.#checkTimer = undefined;
      if (this.#ready || this.#closing) return;
      // A remote engine's sandboxes go on while this machine cannot reach it.
      this.#unreachable = engine.remote && !Array.isArray(found) ? found : undefined;
      const runs = Array.isArray(found) && found[0] === 'running';
      if (!runs && !this.#unreachable) return this.close();
      if (runs && !this.#session) this.#transport?.dial();
      this.#checkLater();
    };
    this.#checkTimer = setTimeout(check, Math.min(200 * 2 ** this.#checks++, MAX_CHECK_PAUSE_MS));
  }
}
