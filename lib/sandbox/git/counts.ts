import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { SandboxRecord } from '../records/record.ts';
import { changedPaths, commitsAhead, worktreeShape } from './changes.ts';

export interface Counts {
  ahead: number;
  changed: number;
  /** Repositories that were made inside the worktree. Running git in one on the host would run its settings. */
  nestedRepositories: string[];
}

const MAX_NESTED = 20;

/** `onFolders` is told where to watch for changes before they are counted, so that none is missed. */
export async function countWork(record: SandboxRecord, onFolders?: (folders: Set<string>) => void): Promise<Counts> {
  const { folders, gitlinks } = await worktreeShape(record);
  onFolders?.(folders);
  const [changed, ahead] = await Promise.all([changedPaths(record), commitsAhead(record)]);
  const isMadeInside = (path: string): boolean =>
    existsSync(join(record.worktree, path, '.git')) && !record.submodules.some((known) => known.path === path);
  // `git status` says nothing of one in a folder that has tracked files, nor of a bare one.
  const has = (folder: string, name: string): boolean => existsSync(join(record.worktree, folder, name));
  const hidden = [...folders].filter(
    (path) =>
      path !== '.' && (isMadeInside(path) || (has(path, 'HEAD') && (has(path, 'refs') || has(path, 'commondir')))),
  );
  const untracked = changed.filter((path) => path.endsWith('/')).map((path) => path.slice(0, -1));
  return {
    ahead,
    changed: changed.length,
    nestedRepositories: [...new Set([...gitlinks.filter(isMadeInside), ...untracked, ...hidden])].slice(0, MAX_NESTED),
  };
}
