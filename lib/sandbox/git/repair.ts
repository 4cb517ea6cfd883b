import { existsSync, rmSync } from 'node:fs';
import type { GitConfigEntry } from '../gitconfig/host-config.ts';
import type { Operation } from '../progress.ts';
import { branchRef, filesFolder, type SandboxRecord, worktreeGit } from '../records/record.ts';
import { namesIn, SandboxError } from '../shared/errors.ts';
import { Git } from '../shared/git.ts';
import { shieldGitlinks } from './gitlinks.ts';
import { installGuard } from './guard.ts';
import { readSyncRecord } from './sync/status.ts';
import { isRegistered, registerWorktree, repairPointer, withRepositoryLock } from './worktree.ts';

export const MOVED_HINT = 'If it was moved, run `ai sandbox ls` in its new place, and its sandboxes follow.';

export function requireRepository({ repo, branch }: SandboxRecord): void {
  if (existsSync(repo.commonDir)) return;
  const message = `The repository of ${branch} is no longer at ${repo.root ?? repo.commonDir}.`;
  throw new SandboxError('REPOSITORY_MISSING', message, MOVED_HINT);
}

/** In a new index, the files outside a sparse checkout would look deleted, and `commit -a` would delete them. */
async function markSparse(git: Git): Promise<void> {
  if (!existsSync(`${git.gitDir}/info/sparse-checkout`)) return;
  const { stdout } = await git.run(['ls-files', '--deleted', '-z'], { encoding: 'latin1' });
  await git.run(['update-index', '--skip-worktree', '-z', '--stdin'], { input: Buffer.from(stdout, 'latin1') });
}

/** Makes the host's side of a stopped sandbox whole, after a restore or after parts were deleted by hand. */
export async function repairWorktree(
  record: SandboxRecord,
  hostConfig: GitConfigEntry[],
  operation: Operation,
): Promise<void> {
  const git = worktreeGit(record);
  const emptied = namesIn(record.worktree).length === 0;
  repairPointer(record);
  if (isRegistered(record)) await withRepositoryLock(record.repo, () => installGuard(record, hostConfig));
  else {
    const tip = await new Git(record.repo.commonDir).resolve(branchRef(record));
    const from = record.removed?.tip ?? readSyncRecord(record).agreed ?? record.start.commit;
    if (!(await new Git(record.repo.commonDir).resolve(tip ?? from))) {
      const message = `The repository at ${record.repo.commonDir} is not the one that ${record.branch} was made in.`;
      throw new SandboxError('REPOSITORY_MISSING', message, MOVED_HINT);
    }
    rmSync(git.gitDir, { recursive: true, force: true });
    await registerWorktree(record, hostConfig, tip ? undefined : { from });
  }
  if (!existsSync(`${git.gitDir}/index`)) {
    await git.run(['read-tree', record.removed?.staged ?? 'HEAD']);
    await shieldGitlinks(git);
    if (!emptied) await markSparse(git);
  }
  if (!emptied) return;
  // The files that were never committed did not go from a remote sandbox, and must come over again.
  if (record.engine.remote) rmSync(filesFolder(record), { recursive: true, force: true });
  await git.run(['checkout-index', '--all', '--index']);
  operation.onProgress?.({
    type: 'notice',
    message: `The worktree of ${record.branch} had been deleted. It was checked out again.`,
  });
}
