import { isOn, readHostGitConfig } from '../gitconfig/host-config.ts';
import { branchRef, type SandboxRecord } from '../records/record.ts';
import { Git, PATIENT } from '../shared/git.ts';
import { isMainWorktree } from './busy.ts';
import { withRepositoryLock } from './worktree.ts';

/** The checkout that a branch is in, if any. */
export async function checkoutOf({
  repo,
  branch,
}: Pick<SandboxRecord, 'repo' | 'branch'>): Promise<string | undefined> {
  const ref = branchRef({ branch });
  const listing = await new Git(repo.commonDir).text(['for-each-ref', '--format=%(refname) %(worktreepath)', ref]);
  const checkout = (listing.startsWith(`${ref} `) && listing.slice(ref.length + 1)) || undefined;
  if (!checkout || !isMainWorktree(repo, checkout)) return checkout;
  return isOn(await readHostGitConfig(repo.commonDir), 'core.bare') ? undefined : checkout;
}

/** Deletes the branch with its settings, if it is still at `commit` and in no checkout. Says whether it did. */
export function deleteBranch(record: Pick<SandboxRecord, 'repo' | 'branch'>, commit: string): Promise<boolean> {
  const git = new Git(record.repo.commonDir);
  return withRepositoryLock(record.repo, async () => {
    if ((await git.resolve(branchRef(record))) !== commit || (await checkoutOf(record))) return false;
    await git.run([...PATIENT, 'update-ref', '-d', branchRef(record), commit]);
    await git.run(['config', '--local', '--remove-section', `branch.${record.branch}`], { allowFailure: true });
    return true;
  });
}
