import { GITLINK_MODE, type Git } from '../shared/git.ts';
import type { RunOptions } from '../shared/run.ts';

export interface Gitlink {
  path: string;
  commit: string;
  shielded: boolean;
}

export async function listGitlinks(git: Git, options?: RunOptions): Promise<Gitlink[]> {
  const { stdout } = await git.run(['ls-files', '--stage', '-v', '-z'], options);
  const entry = new RegExp(`(?:^|\0)(\\w) ${GITLINK_MODE} (\\w+) 0\t([^\0]*)`, 'g');
  return [...stdout.matchAll(entry)].map(([, tag = '', commit = '', path = '']) => ({
    path,
    commit,
    shielded: tag === tag.toLowerCase(),
  }));
}

/**
 * Keeps host git out of the worktree's nested repositories, whose settings the agent writes. `.gitmodules` can undo
 * `diff.ignoreSubmodules`, but git never looks behind an entry that is assumed unchanged.
 */
export async function shieldGitlinks(git: Git): Promise<void> {
  const open = (await listGitlinks(git, { encoding: 'latin1' })).filter(({ shielded }) => !shielded);
  const input = Buffer.from(open.map(({ path }) => `${path}\0`).join(''), 'latin1');
  if (open.length > 0) await git.run(['update-index', '--assume-unchanged', '-z', '--stdin'], { input });
}
