import { existsSync } from 'node:fs';
import { dirname } from 'node:path';
import { type SandboxRecord, sandboxFolder } from '../records/record.ts';
import { readCached, writeStored } from '../state/store.ts';
import type { Change } from './changes.ts';
import { foldPath } from './flag-rules.ts';
import { storeGit } from './inert.ts';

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

/** Listing a large tree takes as long as `git status`, and a sandbox's base seldom moves. */
async function symlinksOf({ name, repo }: SandboxRecord, commit: string): Promise<[string, string][]> {
  const file = sandboxFolder(name, 'symlinks.json');
  const known = readCached<{ commit: string; links: [string, string][] }>(file);
  if (known?.commit === commit) return known.links;
  const { stdout } = await storeGit(repo).run(['ls-tree', '-r', '-z', '--full-tree', commit]);
  const entries = `\0${stdout}`.matchAll(new RegExp(`\0${SYMLINK_MODE} blob (\\w+)\t([^\0]*)`, 'g'));
  const links = [...entries].map(([, oid = '', path = '']): [string, string] => [path, oid]);
  // Writing would make the folder of a sandbox that has just been removed.
  if (existsSync(dirname(file))) writeStored(file, { commit, links });
  return links;
}

/** The blob of each symlink, by path, once changes are made to a commit. */
export async function symlinksAfter(
  record: SandboxRecord,
  commit: string,
  changes: Change[],
): Promise<Map<string, string>> {
  const links = new Map(await symlinksOf(record, commit));
  for (const { path, oldPath = path } of changes) links.delete(oldPath);
  for (const { path, mode, oid } of changes) if (mode === SYMLINK_MODE) links.set(path, oid);
  return links;
}
