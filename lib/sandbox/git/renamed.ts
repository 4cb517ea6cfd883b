import { branchRef, type SandboxRecord, worktreeGit } from '../records/record.ts';
import { listRecords, readRecord, saveRecord } from '../records/store.ts';

/**
 * The name that `git branch -m` gave the sandbox's branch. Only the reflog tells that from a switch to another branch
 * and a deletion, after which following would let the sandbox move a branch that was never its own.
 */
async function newName(record: SandboxRecord): Promise<string | undefined> {
  const git = worktreeGit(record);
  const ask = (...args: string[]): Promise<string> => git.text(args, { allowFailure: true });
  const head = await ask('symbolic-ref', '--quiet', 'HEAD');
  if (!head.startsWith('refs/heads/') || head === branchRef(record)) return undefined;
  const [old, log] = await Promise.all([
    git.resolve(branchRef(record)),
    ask('log', '--walk-reflogs', '--no-show-signature', '--format=%gs', head, '--'),
  ]);
  const renamed = !old && `\n${log}`.includes(`\nBranch: renamed ${branchRef(record)} to `);
  return renamed ? head.slice('refs/heads/'.length) : undefined;
}

/** Records a branch's new name, which the next sync gives it inside. The caller holds the sandbox's lock. */
export async function recordRename(name: string): Promise<void> {
  const record = readRecord(name);
  if (record?.state !== 'running' && record?.state !== 'stopped') return;
  const branch = await newName(record);
  if (!branch || listRecords(record.repo).some((other) => other.branch === branch)) return;
  saveRecord({ ...record, branch, renamedFrom: record.branch });
}
