import { isDeepStrictEqual } from 'node:util';
import type { BackendName } from '../backends/types.ts';
import { BaseSandbox, type Reached } from '../base-handle.ts';
import type { Operation } from '../progress.ts';
import { allSettled } from '../shared/concurrency.ts';
import { codeOf, SandboxError } from '../shared/errors.ts';
import { endOwned } from './end.ts';
import type { Paths } from './layout.ts';
import type { Prepared } from './over-folders.ts';
import type { StartedFolder } from './start.ts';

export interface OwnedOptions extends Operation {
  /** Starts nothing until the handle is first used. */
  lazy?: boolean;
  /**
   * Where no backend works. `throw`, the default, throws NO_BACKEND. `refuse` gives a notice, and a handle whose every
   * call throws SANDBOX_UNAVAILABLE.
   */
  whenUnavailable?: 'throw' | 'refuse';
}

/** Starts all of them or none. Gives each policy's sandbox, which equal policies share. */
async function startAll(policies: Prepared[], operation: Operation): Promise<StartedFolder[]> {
  const failed = new AbortController();
  const signal = operation.signal ? AbortSignal.any([operation.signal, failed.signal]) : failed.signal;
  const starts: Promise<StartedFolder>[] = [];
  for (const policy of policies) {
    const first = policies.findIndex(({ config }) => isDeepStrictEqual(config, policy.config));
    starts.push(starts[first] ?? policy.start({ ...operation, signal }));
  }
  await Promise.all(starts.map((start) => start.catch((error) => failed.abort(error))));
  if (!failed.signal.aborted) return Promise.all(starts);
  await Promise.allSettled([...new Set(starts)].map(async (start) => endOwned((await start).record, operation)));
  throw failed.signal.reason;
}

/** A handle over one or more sandboxes that end with it, or with this process. */
export abstract class OwnedSandbox extends BaseSandbox {
  #starting: Promise<void> | undefined;
  #started: StartedFolder[] | undefined;
  #unavailable: SandboxError | undefined;
  #closed = false;
  /** Which of the policies calls go to. */
  protected current = 0;

  constructor(
    private readonly policies: Prepared[],
    private readonly options: OwnedOptions,
  ) {
    super();
  }

  /** Why every call is refused, under `whenUnavailable: 'refuse'`. */
  get unavailable(): SandboxError | undefined {
    return this.#unavailable;
  }

  get backend(): BackendName {
    return this.#at(this.current).record.engine.backend;
  }

  /** Where commands find each folder. On the host backend, those are the folders themselves. */
  get paths(): Paths {
    return this.#at(this.current).paths;
  }

  /** Starts a lazy handle now. Callers share one attempt; if that fails, the next makes its own. */
  start({ signal, onProgress = this.options.onProgress }: Operation = {}): Promise<void> {
    if (this.#closed) return Promise.reject(closed());
    const signals = [signal, this.options.signal].filter((each) => each !== undefined);
    this.#starting ??= startAll(this.policies, { onProgress, signal: AbortSignal.any(signals) }).then(
      (started) => {
        this.#started = started;
      },
      (error) => {
        if (codeOf(error) !== 'NO_BACKEND' || this.options.whenUnavailable !== 'refuse') {
          this.#starting = undefined;
          throw error;
        }
        const message = `There is no sandbox, so every command is refused. ${error.message}`;
        this.#unavailable = new SandboxError('SANDBOX_UNAVAILABLE', message, error.hint, { cause: error });
        onProgress?.({ type: 'notice', message });
      },
    );
    return this.#starting;
  }

  protected async reach<T>(work: (sandbox: Reached) => Promise<T>, operation: Operation): Promise<T> {
    const { current } = this;
    await this.start(operation);
    return work(this.#at(current).reached);
  }

  protected async release(): Promise<void> {
    this.#closed = true;
    await this.#starting?.catch(() => {});
    await allSettled([...new Set(this.#started)].map(({ record }) => endOwned(record, this.options)));
  }

  #at(index: number): StartedFolder {
    const started = this.#started?.[index];
    if (started) return started;
    throw (
      this.#unavailable ??
      new SandboxError('NOT_CREATED', 'The sandbox is lazy, and has not been used yet.', 'Call `start()` first.')
    );
  }
}

function closed(): SandboxError {
  return new SandboxError('SANDBOX_NOT_FOUND', 'The sandbox has been closed.', 'Create another.');
}
