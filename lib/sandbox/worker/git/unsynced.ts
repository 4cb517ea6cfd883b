import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { Git } from '../../shared/git.ts';
import { MIRROR_FILE } from '../../shared/git-protocol.ts';
import { listGitlinks } from '../../shared/gitlinks.ts';
import { INSIDE } from '../../shared/layout.ts';

/**
 * The submodules that were added or cloned inside and have commits of their own. The host has no repository for those,
 * and once their gitlinks are committed `git status` says nothing of them.
 */
export async function unsyncedSubmodules(parent: Git, prefix = ''): Promise<string[]> {
  const found: string[] = [];
  for (const link of await listGitlinks(parent)) {
    const path = prefix + link.path;
    const folder = join(INSIDE.workspace, path);
    if (!existsSync(join(folder, '.git'))) continue;
    const git = new Git(join(folder, '.git'), folder);
    const gitDir = await git.text(['rev-parse', '--absolute-git-dir'], { allowFailure: true });
    if (!gitDir) continue;
    const args = ['rev-list', '-1', '--all', '--not', '--remotes', '--tags'];
    if (!existsSync(join(gitDir, MIRROR_FILE)) && (await git.text(args))) found.push(path);
    found.push(...(await unsyncedSubmodules(git, `${path}/`)));
  }
  return found;
}
