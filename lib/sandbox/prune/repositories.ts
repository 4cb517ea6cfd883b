import { existsSync, readFileSync, realpathSync, rmdirSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { GUARD_FOLDER, removeGuard } from '../git/guard.ts';
import { commitOfIndex } from '../git/staged.ts';
import { withRepositoryLock } from '../git/worktree.ts';
import { repositoryName } from '../records/names.ts';
import { type Repository, WORKTREE_PREFIX } from '../records/record.ts';
import { namesIn, unlessMissing } from '../shared/errors.ts';
import { Git } from '../shared/git.ts';
import { deleteFolder } from '../state/delete-folder.ts';
import { statePath } from '../state/home.ts';
import type { Pass } from './pass.ts';

/** Whether a registration is for a sandbox of this state folder that has been deleted by hand. */
function isOrphan(gitDir: string): boolean {
  const pointer = unlessMissing(() => readFileSync(join(gitDir, 'gitdir'), 'utf8').trimEnd());
  const sandbox = pointer && dirname(dirname(pointer));
  return !!sandbox && dirname(sandbox) === join(realpathSync(statePath()), 'sandboxes') && !existsSync(sandbox);
}

/** A detached HEAD and what was staged are all that is left of the worktree, so they get refs. */
async function unregister(git: Git, name: string): Promise<void> {
  const detached = !(await git.text(['symbolic-ref', '--quiet', 'HEAD'], { allowFailure: true }));
  const head = await git.resolve('HEAD');
  const work = head && ((await commitOfIndex(git, head)) ?? (detached ? head : undefined));
  if (work) await git.setRefs({ [`refs/sandbox/${name}/kept/${work}`]: work });
  rmSync(git.gitDir, { recursive: true, force: true });
}

/** Clears what a repository still has of sandboxes that are gone. */
export async function pruneRepository(pass: Pass, repo: Repository): Promise<void> {
  const worktrees = join(repo.commonDir, 'worktrees');
  await withRepositoryLock(repo, async () => {
    const ours = namesIn(worktrees).filter((name) => name.startsWith(WORKTREE_PREFIX));
    for (const name of ours) {
      const gitDir = join(worktrees, name);
      if (isOrphan(gitDir))
        await pass.drop('worktree-registration', gitDir, () => unregister(new Git(gitDir), name), gitDir);
    }
    const guard = join(repo.commonDir, GUARD_FOLDER);
    if (existsSync(guard) && ours.every((name) => pass.gone.has(join(worktrees, name))))
      await pass.drop('git-settings', guard, () => removeGuard(repo), guard);
  });
}

/** Removes the folders of repositories that have no sandbox or trash left, but for the files that they shared. */
export async function pruneRepositoryFolders(pass: Pass): Promise<void> {
  for (const name of namesIn(statePath('repositories'))) {
    const owners = pass.possibleOwners();
    if (!owners) return;
    if (owners.some(({ repo }) => repositoryName(repo.commonDir) === name)) continue;
    const folder = statePath('repositories', name);
    const share = join(folder, 'share');
    for (const path of namesIn(folder).map((part) => join(folder, part))) {
      if (path !== share) await pass.drop('folder', path, () => deleteFolder(path), path);
    }
    if (namesIn(share).length > 0) {
      await pass.keep(share, share, 'Its sandboxes are gone. Delete it when you no longer need its files.');
      continue;
    }
    // Unlike a recursive delete, this fails on a file that has just appeared.
    const remove = (): unknown => [share, folder].map((path) => unlessMissing(() => rmdirSync(path)));
    await pass.drop('folder', folder, remove);
  }
}
