import type { Change } from './changes.ts';
import { foldPath } from './flag-rules.ts';

export const SYMLINK_MODE = '120000';
/** As many as Linux follows. */
const MAX_HOPS = 40;

export interface Followed {
  /** Where it ends, from the top. Absent where it leaves the worktree, enters `.git` or never ends. */
  target?: string;
  /** The links on the way, itself included. */
  through: string[];
}

/** Follows a path as the kernel would. `links` has the targets of all of a tree's symlinks, by folded path. */
export function follow(path: string, links: Map<string, string>): Followed {
  const reached: string[] = [];
  const through: string[] = [];
  const ahead = path.split('/');
  for (let part = ahead.shift(); part !== undefined; part = ahead.shift()) {
    if (part === '' || part === '.') continue;
    if (part === '..') {
      if (reached.pop() === undefined) return { through };
      continue;
    }
    if (foldPath(part) === '.git') return { through };
    const here = foldPath([...reached, part].join('/'));
    const target = links.get(here);
    if (target === undefined) reached.push(part);
    else if (through.push(here) > MAX_HOPS || target.startsWith('/')) return { through };
    else ahead.unshift(...target.split('/'));
  }
  return { target: reached.join('/'), through };
}

/** The blob of each symlink, by path, once changes are made to a tree that had these. */
export function symlinksAfter(before: [string, string][], changes: Change[]): Map<string, string> {
  const links = new Map(before);
  for (const { path, oldPath = path } of changes) links.delete(oldPath);
  for (const { path, mode, oid } of changes) if (mode === SYMLINK_MODE) links.set(path, oid);
  return links;
}
