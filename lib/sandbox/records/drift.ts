import { existsSync, readFileSync, realpathSync } from 'node:fs';
import { join } from 'node:path';
import { unlessMissing } from '../shared/errors.ts';
import { branchRef, type Repository, type SandboxRecord, worktreeGit } from './record.ts';

// What the user may have changed on the host since a record was written. None of these runs a program.

/** Whether the record's repository is now `repo`, whose `worktrees` folder names it. A copy of it is not. */
export function hasMovedTo(record: SandboxRecord, repo: Repository): boolean {
  if (record.repo.commonDir === repo.commonDir) return repo.root !== undefined && repo.root !== record.repo.root;
  const here = worktreeGit({ ...record, repo }).gitDir;
  return existsSync(here) && (unlessMissing(() => realpathSync(worktreeGit(record).gitDir)) ?? here) === here;
}

/** `git branch -m` rewrites the HEAD of the branch's worktree. With reftable, that file never tells. */
export function mayBeRenamed(record: SandboxRecord): boolean {
  const head = unlessMissing(() => readFileSync(join(worktreeGit(record).gitDir, 'HEAD'), 'utf8'));
  return !!head?.startsWith('ref: ') && head !== `ref: ${branchRef(record)}\n`;
}
