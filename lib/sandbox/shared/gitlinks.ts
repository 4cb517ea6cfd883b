import { GITLINK_MODE, type Git } from './git.ts';
import type { RunOptions } from './run.ts';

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
