import type { AgentRun } from './agents/logs.ts';
import type { RunAgentOptions } from './agents/run.ts';
import type { BackendName } from './backends/types.ts';
import { BaseSandbox, type Reached } from './base-handle.ts';
import type { CheckpointOptions } from './checkpoints/checkpoint.ts';
import type { RollbackOptions, RolledBack } from './checkpoints/rollback.ts';
import type { Checkpoint } from './checkpoints/store.ts';
import type { FolderSandbox, FolderSandboxOptions, Pipeline, PipelineOptions } from './folders/handles.ts';
import type { Folders } from './folders/over-folders.ts';
import type { SyncStatus } from './git/sync/status.ts';
import type { CreateOptions } from './lifecycle/create.ts';
import type { SandboxInfo } from './lifecycle/describe.ts';
import type { Removed, RemoveOptions } from './lifecycle/remove.ts';
import type { SyncOptions } from './lifecycle/sync.ts';
import type { Operation } from './progress.ts';
import { reachedOf } from './reached.ts';
import type { SandboxRecord } from './records/record.ts';
import { RecordSource } from './records/source.ts';
import type { Diff, DiffOptions } from './review/diff.ts';
import type { Merged, MergeOptions } from './review/merge.ts';
import { codeOf } from './shared/errors.ts';
import { checkOptions, OPERATION_KINDS, type OptionKinds, POLICY_KINDS } from './shared/options.ts';
import type { SignedBranch } from './signing/rewrite.ts';

export interface SandboxOptions extends Omit<CreateOptions, 'strict'> {
  /** Creates nothing until the handle is first used. */
  lazy?: boolean;
  /**
   * What `close` and `await using` do with the sandbox. `remove` stops it instead where it holds unfinished work.
   * By default `remove` for a sandbox that this handle made, and `keep` for one that was there.
   */
  onClose?: 'remove' | 'stop' | 'keep';
}

export type AgentOptions = Omit<RunAgentOptions, Exclude<keyof CreateOptions, keyof Operation>>;

/** One branch's sandbox. It outlives this object and this process, until it is closed or removed. */
export class Sandbox extends BaseSandbox {
  readonly #source: RecordSource;
  #onClose: SandboxOptions['onClose'];

  /** Use `createSandbox` or `openSandbox`. */
  constructor(source: RecordSource, onClose?: SandboxOptions['onClose']) {
    super();
    this.#source = source;
    this.#onClose = onClose;
  }

  get branch(): string {
    return this.#source.branch;
  }

  /** The host's folder that is /workspace inside. A lazy handle throws NOT_CREATED until its first use. */
  get worktree(): string {
    return this.#source.known.worktree;
  }

  get backend(): BackendName {
    return this.#source.known.engine.backend;
  }

  /** Gives `undefined` before a lazy handle's first use, and after removal. */
  async status(): Promise<SandboxInfo | undefined> {
    const record = await this.#source.existing();
    return record && (await (await import('./lifecycle/list.ts')).describeAll([record]))[0];
  }

  async sync(options?: SyncOptions): Promise<SyncStatus> {
    return (await import('./lifecycle/sync.ts')).syncSandbox(await this.#record(options), options);
  }

  /** Its committed and uncommitted work against its base. */
  async diff(options?: DiffOptions): Promise<Diff> {
    return (await import('./review/diff.ts')).diffSandbox(await this.#record(options), options);
  }

  /** Lands the branch. Whatever it throws, the target is as it was. */
  async merge(options?: MergeOptions): Promise<Merged> {
    return (await import('./review/merge.ts')).mergeSandbox(await this.#record(options), options);
  }

  async checkpoint(options?: CheckpointOptions): Promise<Checkpoint> {
    return (await import('./checkpoints/checkpoint.ts')).takeCheckpoint(await this.#record(options), options);
  }

  /** Oldest first. */
  async checkpoints(): Promise<Checkpoint[]> {
    const record = await this.#source.existing();
    return record ? (await import('./checkpoints/store.ts')).listCheckpoints(record) : [];
  }

  /** Returns to a checkpoint, the latest by default, after taking one that undoes this. */
  async rollback(options?: RollbackOptions): Promise<RolledBack> {
    return (await import('./checkpoints/rollback.ts')).rollBackTo(await this.#record(options), options);
  }

  /** Signs the branch's unsigned commits with the user's own signer. */
  async sign(operation?: Operation): Promise<SignedBranch> {
    return (await import('./signing/sign-branch.ts')).signBranch(await this.#record(operation), operation);
  }

  /** Runs `workspace.setup` and `workspace.after_setup` again. Throws SETUP_FAILED. */
  async setup(operation?: Operation): Promise<void> {
    await (await import('./workspace/setup.ts')).setUpAgain(await this.#record(operation), operation);
  }

  /** Gives an agent a task, without a terminal. Aborting stops the agent. */
  async runAgent(options: AgentOptions): Promise<AgentRun> {
    const { runAgent } = await import('./agents/run.ts');
    const { repo, branch } = await this.#record(options);
    const run = await runAgent({ ...options, repo: repo.root ?? repo.commonDir, branch });
    // Closing must not end a run that was meant to outlive this process.
    if (options.detach) this.#onClose ??= 'keep';
    return run;
  }

  /** A second sandbox on this worktree, under another profile or other settings. It ends with its handle. */
  async withPolicy(options: Omit<FolderSandboxOptions, keyof Folders>): Promise<FolderSandbox> {
    return (await import('./folders/handles.ts')).folderSandbox(options, '/', await this.#record(options));
  }

  /** The same, with a policy for each stage. */
  async pipeline<Stage extends string>(options: Omit<PipelineOptions<Stage>, keyof Folders>): Promise<Pipeline<Stage>> {
    return (await import('./folders/handles.ts')).pipeline(options, '/', await this.#record(options));
  }

  async start(operation?: Operation): Promise<void> {
    await (await import('./lifecycle/start.ts')).startSandbox(await this.#record(operation), operation);
  }

  async stop(operation?: Operation): Promise<void> {
    if (!(await this.#source.begun())) return;
    await (await import('./lifecycle/stop.ts')).stopSandbox(await this.#record(operation), operation);
  }

  /** Throws UNCOMMITTED_WORK or UNSYNCED_WORK unless forced. */
  async remove(options?: RemoveOptions): Promise<Removed> {
    if (!(await this.#source.begun())) {
      return { branch: this.branch, branchDeleted: false, uncommitted: [], keptRefs: [] };
    }
    return (await import('./lifecycle/remove.ts')).removeSandbox(await this.#record(options), options);
  }

  protected async reach<T>(work: (sandbox: Reached) => Promise<T>, operation: Operation): Promise<T> {
    const { whenRunning } = await import('./exec/when-running.ts');
    return whenRunning(await this.#record(operation), (running) => work(reachedOf(running)), operation);
  }

  protected async release(): Promise<void> {
    if (!(await this.#source.existing())) return;
    const { onProgress, made } = this.#source;
    const action = this.#onClose ?? (made ? 'remove' : 'keep');
    if (action === 'stop') await this.stop({ onProgress });
    if (action !== 'remove') return;
    try {
      await this.remove({ onProgress });
    } catch (error) {
      if (codeOf(error) === 'SANDBOX_NOT_FOUND') return;
      if (codeOf(error) !== 'UNCOMMITTED_WORK' && codeOf(error) !== 'UNSYNCED_WORK') throw error;
      await this.stop({ onProgress });
      onProgress?.({ type: 'notice', message: `${(error as Error).message}\nIt is stopped, and not removed.` });
    }
  }

  #record(operation: Operation = {}): Promise<SandboxRecord> {
    return this.#source.current(operation);
  }
}

const OPEN_KINDS: OptionKinds = {
  repo: 'string',
  branch: 'string',
  onClose: ['remove', 'stop', 'keep'],
  ...OPERATION_KINDS,
};

/** Gives a branch its sandbox, or starts the one that it has. */
export async function createSandbox(given: SandboxOptions): Promise<Sandbox> {
  checkOptions(given, { ...OPEN_KINDS, base: 'string', ...POLICY_KINDS, lazy: 'boolean' }, ['repo', 'branch']);
  const { lazy, onClose, ...options } = given;
  const source = new RecordSource({ ...options, strict: true });
  if (!lazy) await source.current({});
  return new Sandbox(source, onClose);
}

/** A sandbox that exists. Throws SANDBOX_NOT_FOUND. */
export async function openSandbox(
  options: Pick<SandboxOptions, 'repo' | 'branch' | 'onClose' | 'onProgress'>,
): Promise<Sandbox> {
  checkOptions(options, OPEN_KINDS, ['repo', 'branch']);
  const [{ findRecord }, { locate }] = await Promise.all([import('./records/find.ts'), import('./records/locate.ts')]);
  const record = await findRecord(await locate(options.repo, options.branch), options.branch);
  return new Sandbox(new RecordSource(options, record), options.onClose);
}

/** The sandboxes of the repository that a folder is in, or of every repository. */
export async function listSandboxes(options: { repo?: string } = {}): Promise<SandboxInfo[]> {
  checkOptions(options, { repo: 'string' });
  const { repo } = options;
  const [{ describeAll }, { recordsOf }, { locate }, { listRecords }] = await Promise.all([
    import('./lifecycle/list.ts'),
    import('./records/find.ts'),
    import('./records/locate.ts'),
    import('./records/store.ts'),
  ]);
  return describeAll(repo === undefined ? listRecords() : await recordsOf(await locate(repo)));
}
