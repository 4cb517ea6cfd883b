import type { Git } from '../shared/git.ts';
import { listGitlinks } from '../shared/gitlinks.ts';

/**
 * Keeps host git out of the worktree's nested repositories, whose settings the agent writes. `.gitmodules` can undo
 * `diff.ignoreSubmodules`, but git never looks behind an entry that is assumed unchanged.
 */
export async function shieldGitlinks(git: Git): Promise<void> {
  const open = (await listGitlinks(git, { encoding: 'latin1' })).filter(({ shielded }) => !shielded);
  const input = Buffer.from(open.map(({ path }) => `${path}\0`).join(''), 'latin1');
  if (open.length > 0) await git.run(['update-index', '--assume-unchanged', '-z', '--stdin'], { input });
}
