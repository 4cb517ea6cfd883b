import { resolve } from 'node:path';
import type { CreateOptions } from '../lifecycle/create.ts';
import type { Operation } from '../progress.ts';
import { SandboxError } from '../shared/errors.ts';
import type { SandboxRecord } from './record.ts';
import { readRecord } from './store.ts';

function settledOrAborted(work: Promise<unknown>, signal: AbortSignal | undefined): Promise<void> {
  return new Promise((settle) => {
    const end = (): void => {
      signal?.removeEventListener('abort', end);
      settle();
    };
    signal?.addEventListener('abort', end);
    work.then(end, end);
  });
}

/** Ties a handle to one sandbox, which it may have yet to create. A later sandbox of the same branch is another. */
export class RecordSource {
  /** Whether the sandbox is new, and not one that the branch had. */
  made = false;
  #record: SandboxRecord | undefined;
  #creating: Promise<void> | undefined;
  readonly #wanted: CreateOptions;

  constructor(wanted: CreateOptions, record?: SandboxRecord) {
    // The process may change folder before a lazy handle's first use.
    this.#wanted = { ...wanted, repo: resolve(wanted.repo) };
    this.#record = record;
  }

  get branch(): string {
    return (this.#record ?? this.#wanted).branch;
  }

  get onProgress(): Operation['onProgress'] {
    return this.#wanted.onProgress;
  }

  /** The record as it was last read. */
  get known(): SandboxRecord {
    if (this.#record) return this.#record;
    const cause = `The sandbox of ${this.branch} is lazy, and has not been used yet.`;
    throw new SandboxError('NOT_CREATED', cause, 'Call `start()` first.');
  }

  /** Whether there is, or was, a sandbox. It waits for a creation under way, and begins none. */
  async begun(): Promise<boolean> {
    while (this.#creating) await settledOrAborted(this.#creating, undefined);
    return this.#record !== undefined;
  }

  async existing(): Promise<SandboxRecord | undefined> {
    return (await this.begun()) ? this.#reread() : undefined;
  }

  /** Creates the sandbox if it has not been. Callers share one attempt; if that fails, the next makes its own. */
  async current(operation: Operation): Promise<SandboxRecord> {
    while (!this.#record) {
      operation.signal?.throwIfAborted();
      if (this.#creating) await settledOrAborted(this.#creating, operation.signal);
      else {
        this.#creating = this.#create(operation);
        await this.#creating;
      }
    }
    const record = this.#reread();
    if (record) return record;
    const cause = `The sandbox of ${this.branch} has been removed.`;
    throw new SandboxError('SANDBOX_NOT_FOUND', cause, 'Create another, or bring it back with `ai sandbox restore`.');
  }

  #reread(): SandboxRecord | undefined {
    const record = readRecord(this.known.name);
    if (record?.id !== this.known.id) return undefined;
    this.#record = record;
    return record;
  }

  async #create({ signal, onProgress = this.onProgress }: Operation): Promise<void> {
    try {
      const { create } = await import('../lifecycle/create.ts');
      const signals = [signal, this.#wanted.signal].filter((each) => each !== undefined);
      const either = signals.length > 1 ? AbortSignal.any(signals) : signals[0];
      const { record, reused } = await create({ ...this.#wanted, signal: either, onProgress });
      this.#record = record;
      this.made = !reused;
    } finally {
      this.#creating = undefined;
    }
  }
}
