import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { checkoutOf } from '../git/branch.ts';
import { isMainWorktree } from '../git/busy.ts';
import { isBranchName } from '../git/ref-name.ts';
import { userGit } from '../git/user-git.ts';
import { locate } from '../records/locate.ts';
import { branchRef, type Repository, type SandboxRecord } from '../records/record.ts';
import { namesIn, SandboxError, unlessMissing } from '../shared/errors.ts';
import { Git } from '../shared/git.ts';
import { plural, shellQuote, someOf } from '../shared/text.ts';
import { localBase, shortName } from './base.ts';
import { storeGit } from './inert.ts';

/** The branch that a merge lands on. */
export interface Target {
  branch: string;
  tip: string;
  /** Where it is checked out, if anywhere. */
  checkout?: Git;
}

export function targetName(record: SandboxRecord, into = localBase(record)): string {
  if (into !== undefined && into !== record.branch && isBranchName(into)) return into;
  const message =
    into === undefined
      ? `${record.branch} was made from ${shortName(record.base)}, which is not a branch.`
      : `${record.branch} cannot be merged into ${JSON.stringify(into)}.`;
  throw new SandboxError('TARGET_NOT_FOUND', message, 'Name a local branch with --into.');
}

/** A checkout that is rebasing a branch has a detached HEAD, so git does not list it as the branch's. */
function isBeingRebased({ commonDir }: Repository, ref: string): boolean {
  const linked = namesIn(join(commonDir, 'worktrees'));
  return ['', ...linked.map((name) => join('worktrees', name))].some((folder) =>
    ['rebase-merge', 'rebase-apply'].some(
      (state) => unlessMissing(() => readFileSync(join(commonDir, folder, state, 'head-name'), 'utf8')) === `${ref}\n`,
    ),
  );
}

function busy(branch: string, operation: string): SandboxError {
  return new SandboxError(
    'TARGET_DIRTY',
    `A ${operation} of ${branch} is under way.`,
    'Finish or abort it, then merge again.',
  );
}

/** Finds the target, and refuses one that cannot take a merge now. */
export async function readTarget({ repo, branch: own }: SandboxRecord, branch: string): Promise<Target> {
  const ref = branchRef({ branch });
  const [refs, listed] = await Promise.all([storeGit(repo).refs(ref), checkoutOf({ repo, branch })]);
  const tip = refs[ref];
  if (!tip)
    throw new SandboxError(
      'TARGET_NOT_FOUND',
      `There is no local branch ${branch}.`,
      'Make it, or name another with --into.',
    );
  if (isBeingRebased(repo, ref)) throw busy(branch, 'rebase');
  if (!listed) return { branch, tip };

  const folder = (isMainWorktree(repo, listed) && repo.root) || listed;
  const { gitDir, inside } = await locate(folder);
  if (inside) {
    const hint = `Merge it in there: \`ai sandbox exec ${shellQuote(branch)} -- git merge ${shellQuote(own)}\`. Or name another branch with --into.`;
    throw new SandboxError('TARGET_IS_SANDBOX', `${branch} has a sandbox, whose files the host does not write.`, hint);
  }
  const checkout = new Git(gitDir, folder);
  const operation = checkout.operation();
  if (operation) throw busy(branch, operation);
  // With the user's own filters, which tell whether a file has changed. It also refreshes the index for the landing.
  const { files } = await userGit(folder).status(['--untracked-files=no', '--ignore-submodules=all']);
  if (files.length === 0) return { branch, tip, checkout };
  const message = `${branch} has ${plural(files.length, 'uncommitted file')} in ${folder}: ${someOf(files.map(({ path }) => path))}.`;
  throw new SandboxError('TARGET_DIRTY', message, 'Nothing was changed. Commit or stash them, then merge again.');
}
