import { execInSandbox } from '../exec/collect.ts';
import { whenRunning } from '../exec/when-running.ts';
import { lookInside } from '../lifecycle/stop.ts';
import { uncommitted, workAtStop } from '../lifecycle/unfinished.ts';
import type { Operation } from '../progress.ts';
import { branchRef, type SandboxRecord, worktreeGit } from '../records/record.ts';
import { SandboxError } from '../shared/errors.ts';
import { plural, someOf } from '../shared/text.ts';
import { freshen } from './freshen.ts';
import { storeGit } from './inert.ts';

const SYNC_PATIENCE = { timeoutMs: 300_000 };

export interface SourceOptions extends Operation {
  /** Lands this commit of the branch, such as a diff's `head`, whatever came after it. */
  commit?: string;
  /** `include` commits uncommitted work in the sandbox first, and `leave` lands the commits alone. */
  uncommitted?: 'include' | 'leave';
  message?: string;
}

/** The uncommitted paths of a sandbox that is in sync. One that was stopped clean is not started. */
async function unfinished(record: SandboxRecord, operation: Operation): Promise<string[]> {
  const known = workAtStop(record);
  const clean = known?.sync.state === 'synced' && known.changes.length === 0 && !worktreeGit(record).operation();
  const work = clean ? known : await whenRunning(record, () => lookInside(record, SYNC_PATIENCE), operation);
  const { state, message, hint = '' } = work.sync;
  if (state !== 'synced')
    throw new SandboxError('UNSYNCED_WORK', `${record.branch} cannot be merged yet. ${message}`, hint);
  await freshen(record);
  return uncommitted(record, work);
}

async function commitAll(record: SandboxRecord, { message, ...operation }: SourceOptions): Promise<void> {
  const script = 'git add --all && { git diff --cached --quiet || git commit --quiet --file=-; }';
  const stdin = message ?? `Commit the remaining work of ${record.branch}`;
  const commit = { argv: ['sh', '-c', script], stdin, signal: operation.signal };
  const { exitCode, stdout, stderr } = await whenRunning(record, () => execInSandbox(record, commit), operation);
  if (exitCode === 0) return;
  const why = `The work of ${record.branch} could not be committed: ${(stdout + stderr).trim().slice(-2000)}`;
  throw new SandboxError('COMMIT_FAILED', why, 'Commit it in the sandbox, then merge again.');
}

/** Settles on the one commit that is flagged, checked and landed, and gives the uncommitted paths that stay behind. */
export async function pinSource(
  record: SandboxRecord,
  options: SourceOptions,
): Promise<{ tip: string; leftOut: string[] }> {
  const { branch } = record;
  const git = storeGit(record.repo);
  let leftOut = await unfinished(record, options);
  if (leftOut.length > 0 && options.uncommitted === 'include') {
    await commitAll(record, options);
    leftOut = await unfinished({ ...record, state: 'running', changesAtStop: undefined }, options);
  }
  if (leftOut.length > 0 && options.uncommitted !== 'leave' && options.commit === undefined) {
    const hint =
      options.uncommitted === 'include'
        ? 'They are in a submodule, or are still being written. Commit them in the sandbox, or use `--uncommitted leave`.'
        : 'Add `--uncommitted include` to commit them first, or `--uncommitted leave` to land the commits alone.';
    const message = `${branch} has ${plural(leftOut.length, 'uncommitted file')}: ${someOf(leftOut)}.`;
    throw new SandboxError('UNCOMMITTED_WORK', message, hint);
  }
  const head = await git.text(['rev-parse', '--verify', branchRef(record)]);
  if (options.commit === undefined) return { tip: head, leftOut };
  const tip = await git.resolve(options.commit);
  if (tip?.startsWith(options.commit.toLowerCase()) && (await git.isAncestor(tip, head))) return { tip, leftOut };
  const hint = 'It may have been amended or rebased. `ai sandbox diff` shows what the branch has now.';
  throw new SandboxError('COMMIT_NOT_FOUND', `${options.commit} is not the id of a commit of ${branch}.`, hint);
}
