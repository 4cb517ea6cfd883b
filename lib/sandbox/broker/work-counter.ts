import { join } from 'node:path';
import { type Counts, countWork } from '../git/counts.ts';
import type { SandboxRecord } from '../records/record.ts';
import { FolderWatch } from '../shared/watch.ts';

/** Watches are a limited resource that editors need too. A larger worktree is counted when asked. */
const MAX_WATCHED_FOLDERS = 1000;
const UNWATCHED_FRESH_MS = 3000;
const MIN_PAUSE_MS = 1000;
/** An idle sandbox's files change only by an edit on the host. */
const IDLE_PAUSES = 100;

/** Keeps a running sandbox's counts ready for `ls`, at no cost while nothing changes. */
export class WorkCounter {
  #watch: FolderWatch | undefined;
  #counts: Promise<Counts | undefined> | undefined;
  #last: Counts | undefined;
  #freshUntil = 0;
  #pauseMs = MIN_PAUSE_MS;
  #timer: NodeJS.Timeout | undefined;
  #closed = false;

  constructor(private readonly record: SandboxRecord) {
    this.invalidate();
  }

  /** The first change ends the watching, so a busy agent costs one event for each count. */
  invalidate(): void {
    this.#watch?.close();
    this.#watch = undefined;
    this.#freshUntil = 0;
    if (!this.#closed) this.#timer ??= setTimeout(() => this.read(), this.#pauseMs);
  }

  /** Gives `undefined` where git cannot read the worktree. */
  read(): Promise<Counts | undefined> {
    if (this.#counts && Date.now() < this.#freshUntil) return this.#counts;
    clearTimeout(this.#timer);
    this.#timer = undefined;
    this.#freshUntil = Number.POSITIVE_INFINITY;
    this.#counts = Promise.resolve(this.#counts).then(() => this.#count());
    return this.#counts;
  }

  /** The last counts, for a caller who asks again and again. A worktree that is not watched is counted now and then. */
  glance(busy: boolean): Counts | undefined {
    if (!this.#timer && Date.now() > this.#freshUntil + this.#pauseMs * (busy ? 1 : IDLE_PAUSES)) void this.read();
    return this.#last;
  }

  close(): void {
    this.#closed = true;
    clearTimeout(this.#timer);
    this.invalidate();
  }

  async #count(): Promise<Counts | undefined> {
    const began = Date.now();
    const counts = await countWork(this.record, (folders) => {
      this.#watch?.close();
      if (folders.size > MAX_WATCHED_FOLDERS || this.#closed) return;
      this.#watch = new FolderWatch(() => this.invalidate());
      for (const folder of folders) this.#watch.add(join(this.record.worktree, folder));
    }).catch(() => undefined);
    this.#pauseMs = Math.max(MIN_PAUSE_MS, 50 * (Date.now() - began));
    if (!counts || !this.#watch?.complete)
      this.#freshUntil = Math.min(this.#freshUntil, Date.now() + UNWATCHED_FRESH_MS);
    this.#last = counts;
    return counts;
  }
}
