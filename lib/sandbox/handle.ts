import type { BackendName } from './backends/types.ts';
import { type ExecOptions, type ExecResult, execInSandbox } from './exec/collect.ts';
import { whenRunning } from './exec/when-running.ts';
import type { SyncStatus } from './git/sync/status.ts';
import { type CreateOptions, create } from './lifecycle/create.ts';
import type { SandboxInfo } from './lifecycle/describe.ts';
import { describeAll } from './lifecycle/list.ts';
import { type Removed, type RemoveOptions, removeSandbox } from './lifecycle/remove.ts';
import { startSandbox } from './lifecycle/start.ts';
import { stopSandbox } from './lifecycle/stop.ts';
import { type SyncOptions, syncSandbox } from './lifecycle/sync.ts';
import type { Operation } from './progress.ts';
import { findRecord, recordsOf } from './records/find.ts';
import { locate } from './records/locate.ts';
import type { SandboxRecord } from './records/record.ts';
import { listRecords, readRecord } from './records/store.ts';
import type { SignedBranch } from './signing/rewrite.ts';

/** One branch's sandbox. It outlives this object and this process, until it is removed. */
export class Sandbox {
  #record: SandboxRecord;

  /** Use `createSandbox` or `openSandbox`. */
  constructor(record: SandboxRecord) {
    this.#record = record;
  }

  get branch(): string {
    return this.#record.branch;
  }

  /** The host's folder that is /workspace inside. */
  get worktree(): string {
    return this.#record.worktree;
  }

  get backend(): BackendName {
    return this.#record.engine.backend;
  }

  /** Runs a program with its arguments, or a line for `sh`, starting the sandbox if it is stopped. */
  exec(command: string | string[], options: ExecOptions = {}): Promise<ExecResult> {
    const argv = typeof command === 'string' ? ['sh', '-c', command] : command;
    return whenRunning(this.#record, () => execInSandbox(this.#record, { ...options, argv }), options);
  }

  async status(): Promise<SandboxInfo | undefined> {
    const record = readRecord(this.#record.name);
    return record && (await describeAll([record]))[0];
  }

  sync(options?: SyncOptions): Promise<SyncStatus> {
    return syncSandbox(this.#record, options);
  }

  /** Signs the branch's unsigned commits with the user's own signer. */
  async sign(operation?: Operation): Promise<SignedBranch> {
    return (await import('./signing/sign-branch.ts')).signBranch(this.#record, operation);
  }

  /** Runs `workspace.setup` and `workspace.after_setup` again. Throws SETUP_FAILED. */
  async setup(operation?: Operation): Promise<void> {
    await (await import('./workspace/setup.ts')).setUpAgain(this.#record, operation);
  }

  async start(operation?: Operation): Promise<void> {
    this.#record = (await startSandbox(this.#record, operation)).record;
  }

  async stop(operation?: Operation): Promise<void> {
    await stopSandbox(this.#record, operation);
  }

  /** Throws UNCOMMITTED_WORK or UNSYNCED_WORK unless forced. */
  remove(options?: RemoveOptions): Promise<Removed> {
    return removeSandbox(this.#record, options);
  }
}

/** Gives a branch its sandbox, or starts the one that it has. */
export async function createSandbox(options: CreateOptions): Promise<Sandbox> {
  return new Sandbox((await create(options)).record);
}

/** A sandbox that exists. Throws SANDBOX_NOT_FOUND. */
export async function openSandbox({ repo, branch }: Pick<CreateOptions, 'repo' | 'branch'>): Promise<Sandbox> {
  return new Sandbox(await findRecord(await locate(repo), branch));
}

/** The sandboxes of the repository that a folder is in, or of every repository. */
export async function listSandboxes({ repo }: { repo?: string } = {}): Promise<SandboxInfo[]> {
  return describeAll(repo === undefined ? listRecords() : await recordsOf(await locate(repo)));
}
