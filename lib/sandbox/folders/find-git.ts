import { type Dirent, lstatSync, readdirSync, readlinkSync } from 'node:fs';
import { setImmediate } from 'node:timers/promises';
import { codeOf } from '../shared/errors.ts';

/** Paths here are in latin1, one character for each byte, since a name that is not UTF-8 must not hide a repository. */
export const bytesOf = (path: string): Buffer => Buffer.from(path, 'latin1');

export interface GitPlace {
  path: string;
  /** `named` is a `.git` folder or file. `bare` is any other folder that git would take for a repository. */
  kind: 'named' | 'link' | 'bare';
  /** Stays the same when a folder above it is renamed. */
  identity: string;
}

const FOLDERS_PER_TURN = 500;

function placeAt(path: string, kind: GitPlace['kind']): GitPlace[] {
  const stat = lstatSync(bytesOf(path), { bigint: true, throwIfNoEntry: false });
  if (!stat) return [];
  // No mount holds a link, so another may be made with its inode.
  return [
    { path, kind, identity: kind === 'link' ? readlinkSync(bytesOf(path), 'latin1') : `${stat.dev}:${stat.ino}` },
  ];
}

function isGitDirectory(entries: Dirent[]): boolean {
  const has = (wanted: string): boolean =>
    entries.some(({ name }) => name.length === wanted.length && name.toLowerCase() === wanted);
  return has('head') && (has('commondir') || (has('objects') && has('refs')));
}

/** Every place in a folder from which git would read settings and hooks. No link is followed. */
export async function findGit(folder: string, signal?: AbortSignal): Promise<{ places: GitPlace[]; unread: string[] }> {
  const places: GitPlace[] = [];
  const unread: string[] = [];
  const top = Buffer.from(folder).toString('latin1');
  const waiting = [top];
  for (let count = 1, path = waiting.pop(); path !== undefined; count++, path = waiting.pop()) {
    if (count % FOLDERS_PER_TURN === 0) await setImmediate(undefined, { signal });
    try {
      const entries = readdirSync(bytesOf(path), { withFileTypes: true, encoding: 'latin1' });
      if (isGitDirectory(entries)) places.push(...placeAt(path, 'bare'));
      for (const entry of entries) {
        const child = `${path}/${entry.name}`;
        // A file system may ignore letter case.
        if (entry.name.toLowerCase() === '.git')
          places.push(...placeAt(child, entry.isSymbolicLink() ? 'link' : 'named'));
        else if (entry.isDirectory()) waiting.push(child);
      }
    } catch (error) {
      if (codeOf(error) !== 'ENOENT') unread.push(bytesOf(path).toString());
    }
  }
  return { places: places.sort((a, b) => a.path.length - b.path.length), unread };
}
