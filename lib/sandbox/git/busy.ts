import { existsSync } from 'node:fs';
import { basename, dirname } from 'node:path';
import { type Repository, worktreeGit } from '../records/record.ts';
import { listRecords } from '../records/store.ts';
import { SandboxError } from '../shared/errors.ts';
import { shellQuote } from '../shared/text.ts';

function nextStep(repo: Repository, branch: string, checkout: string): string {
  const sandbox = listRecords().find(({ name }) => name === basename(dirname(checkout)));
  if (sandbox && sandbox.repo.commonDir !== repo.commonDir) {
    const stale = worktreeGit({ ...sandbox, repo }).gitDir;
    return `That sandbox belongs to ${sandbox.repo.commonDir}, of which this is a copy. Delete ${stale} to free the branch here.`;
  }
  if (!existsSync(checkout))
    return 'That folder is gone. Run `ai sandbox prune` if it was a sandbox, or else `git worktree prune`.';
  return `Switch that checkout to another branch, or start a new one from it: \`ai sandbox create <name> ${shellQuote(branch)}\`.`;
}

export function branchBusy(repo: Repository, branch: string, checkout: string): SandboxError {
  return new SandboxError('BRANCH_BUSY', `${branch} is checked out in ${checkout}.`, nextStep(repo, branch, checkout));
}

/** For git's `%(worktreepath)`, which names even a bare repository for its HEAD, and knows no separate checkout. */
export function isMainWorktree({ commonDir }: Repository, checkout: string): boolean {
  return checkout === commonDir.replace(/\/\.git$/, '');
}
