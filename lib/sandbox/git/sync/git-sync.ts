import { basename, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { isolates } from '../../backends/index.ts';
import type { Peer } from '../../channel/calls.ts';
import { branchRef, type SandboxRecord, worktreeGit } from '../../records/record.ts';
import { toSandboxError } from '../../shared/errors.ts';
import { FolderWatch } from '../../shared/watch.ts';
import { shieldGitlinks } from '../gitlinks.ts';
import { refreshIndex } from '../refresh-index.ts';
import type { Side } from './direction.ts';
import { HostRefs } from './host-refs.ts';
import { MirrorSender } from './mirror-sender.ts';
import { ANSWER, syncRound } from './round.ts';
import { readSyncRecord, type SyncRecord, type SyncStatus, saveSyncRecord } from './status.ts';

const SETTLE_MS = 10;
/** Other branches follow a little later, so that a burst of commits in many sandboxes is passed on once. */
const MIRROR_MS = 400;
const NEXT_SECOND_MS = 1000;
const AFTER_COMMANDS_MS = 2000;
/** How long a command waits for sync: enough for a busy machine, and no hang where host git is stuck. */
const PATIENCE_MS = 10_000;
const MAX_RETRY_MS = 30_000;
/** How often a sync that was asked for tries again while git holds a lock. */
const BUSY_TRIES = 6;

/** Keeps one running sandbox's git level with the host's, one round at a time. */
export class GitSync {
  readonly #state: SyncRecord;
  readonly #hostRefs: HostRefs;
  readonly #sender: MirrorSender;
  readonly #watch: FolderWatch;
  readonly #stop = new AbortController();
  readonly #timers = new Map<() => unknown, NodeJS.Timeout>();
  readonly #refused = new Set<string>();
  #queue: Promise<unknown> = Promise.resolve();
  #refreshing: Promise<void> | undefined;
  #waiting: Promise<SyncStatus> | undefined;
  #failures = 0;
  #busy = false;
  #hostChanges = 0;
  #settledHostChanges = 0;

  constructor(
    private readonly record: SandboxRecord,
    private readonly inside: Peer,
    /** Called when the host's branches or index may have changed. */
    private readonly onChange: () => void,
    private readonly onBranchMissing: () => void,
  ) {
    this.#state = readSyncRecord(record);
    this.#sender = new MirrorSender(record, inside);
    this.#hostRefs = HostRefs.subscribe(record.repo.commonDir, this.#hostRefChanged);
    this.#watch = new FolderWatch((path) => {
      const name = basename(path);
      if (name === 'index') {
        this.#later(this.#shield, SETTLE_MS);
        onChange();
      } else if (/^(HEAD|\w+_HEAD|rebase-\w+|sequencer|BISECT_LOG|tables\.list)$/.test(name)) this.soon();
    });
    for (const folder of ['', 'reftable']) this.#watch.add(join(worktreeGit(record).gitDir, folder));
    this.#later(this.#shield, SETTLE_MS);
    this.#later(this.#refresh, NEXT_SECOND_MS);
  }

  /** Brings both sides level now. A problem is a status, not an error. */
  async sync(keep?: Side): Promise<SyncStatus> {
    this.#hostRefs.forget();
    for (let tries = 1; ; tries++) {
      const status = await (keep ? this.#inTurn(() => this.#round(keep)) : this.#next());
      if (!this.#busy || tries === BUSY_TRIES) return status;
      await sleep(50 * tries);
    }
  }

  soon(): void {
    this.#later(this.#next, SETTLE_MS);
  }

  /** For files that a command may have changed in a remote sandbox. Many commands share one round. */
  eventually(): void {
    this.#later(this.#afterCommands, AFTER_COMMANDS_MS);
  }

  /** Lets a command see a commit that was made on the host just before it. */
  async hostChangesSettled(): Promise<void> {
    const changes = this.#hostChanges;
    if (changes === this.#settledHostChanges) return;
    await this.settled();
    this.#settledHostChanges = changes;
  }

  /** Waits for the changes that have been noticed, through a lock that is held for a moment but not a lasting failure. */
  async settled(): Promise<void> {
    const failing = (): boolean => this.#failures > 0 && this.status.state === 'failed';
    // A lock may be gone by now, and trying costs little.
    if (failing() && !this.#busy) return;
    const catchUp = async (): Promise<void> => {
      for (let tries = 1; ; tries++) {
        const due = [this.#next, this.#mirror].filter((task) => this.#timers.has(task));
        await Promise.all([...due.map((task) => this.#now(task)), this.#queue]);
        if (this.#failures === 0 || failing() || tries === BUSY_TRIES || this.#stop.signal.aborted) return;
        await sleep(50 * tries);
      }
    };
    let timer: NodeJS.Timeout | undefined;
    const patience = new Promise((resolve) => {
      timer = setTimeout(resolve, PATIENCE_MS);
    });
    await Promise.race([catchUp(), patience]);
    clearTimeout(timer);
  }

  /** Returns once no git command of ours is at work on the host. */
  async close(): Promise<void> {
    this.#stop.abort();
    for (const timer of this.#timers.values()) clearTimeout(timer);
    this.#watch.close();
    this.#hostRefs.unsubscribe(this.#hostRefChanged);
    await Promise.all([this.#queue, this.#refreshing]);
  }

  #hostRefChanged = (ref: string | undefined): void => {
    const own = branchRef(this.record);
    this.#hostChanges++;
    if (ref === undefined || ref === own || own.startsWith(`${ref}/`)) this.soon();
    else this.#later(this.#mirror, MIRROR_MS);
    if (ref === undefined || ref === own || ref === this.record.base) this.onChange();
  };

  #later(task: () => unknown, delayMs: number): void {
    if (this.#stop.signal.aborted || (this.#timers.has(task) && (task !== this.#next || this.#failures === 0))) return;
    clearTimeout(this.#timers.get(task));
    this.#timers.set(
      task,
      setTimeout(() => this.#now(task), delayMs),
    );
  }

  #now(task: () => unknown): unknown {
    clearTimeout(this.#timers.get(task));
    this.#timers.delete(task);
    return task();
  }

  #inTurn<T>(work: () => Promise<T>): Promise<T> {
    const result = this.#queue.then(work);
    this.#queue = result.catch(() => {});
    return result;
  }

  /** A round that starts after now. All who ask before it starts share it. */
  #next = (): Promise<SyncStatus> => {
    this.#waiting ??= this.#inTurn(() => {
      this.#waiting = undefined;
      return this.#round();
    });
    return this.#waiting;
  };

  #afterCommands = (): void => this.soon();

  #mirror = (): Promise<void> => this.#inTurn(() => this.#sendMirror()).catch(() => this.soon());

  /** The user's own `git add` can put a nested repository in the index. */
  #shield = (): Promise<void> =>
    this.#inTurn(() => shieldGitlinks(worktreeGit(this.record))).catch(() => this.#later(this.#shield, 500));

  /** Not in turn, since it may take a while. It only saves time, so a failure is passed over. */
  #refresh = (): void => {
    this.#refreshing = refreshIndex(worktreeGit(this.record), this.#stop.signal).catch(() => {});
  };

  async #sendMirror(): Promise<void> {
    if (!isolates(this.record.engine)) return;
    const refs = await this.#hostRefs.read();
    if (!this.#stop.signal.aborted) await this.#sender.send(refs);
  }

  async #round(keep?: Side): Promise<SyncStatus> {
    const { record, inside } = this;
    // On the host backend, commands use the worktree's real git directory.
    if (!isolates(record.engine)) return this.status;
    const { signal } = this.#stop;
    const sync = this.#state;
    const before = JSON.stringify(sync);
    try {
      signal.throwIfAborted();
      const { status, count, mirrorId } = await syncRound({
        record,
        inside,
        sync,
        keep,
        signal,
        refused: this.#refused,
      });
      sync.status = status;
      if (JSON.stringify(sync) !== before) saveSyncRecord(record, sync);
      if (status.state === 'branch-missing') this.onBranchMissing();
      this.#sender.insideId = mirrorId;
      await Promise.all([this.#sendMirror(), inside.call('git.synced', { count }, ANSWER)]);
      this.#failures = 0;
      this.#busy = false;
      return status;
    } catch (error) {
      const { code, message, hint } = toSandboxError(error);
      const status: SyncStatus = { state: 'failed', message, hint };
      this.#busy = code === 'GIT_BUSY';
      this.#failures++;
      this.#later(this.#next, Math.min(25 * 2 ** this.#failures, this.#busy ? 1000 : MAX_RETRY_MS));
      // A lock that git holds for a moment, or a channel that is being reopened, is not worth telling of.
      if (!signal.aborted && code !== 'CHANNEL_LOST' && (!this.#busy || this.#failures > BUSY_TRIES))
        sync.status = status;
      return status;
    }
  }

  get status(): SyncStatus {
    return this.#state.status;
  }
}
