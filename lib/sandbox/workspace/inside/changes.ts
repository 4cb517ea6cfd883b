import { existsSync, lstatSync, readdirSync } from 'node:fs';
import { join } from 'node:path';

/** By relative path, what tells a file from a changed one. A folder's is `FOLDER`. */
export type Snapshot = [path: string, state: string][];

const FOLDER = 'folder';

type Visit = (path: string, state: string) => boolean;

/** Follows no link. It enters a folder where `visit` says so. */
function walk(root: string, skipped: string[], visit: Visit, folder = ''): void {
  for (const name of existsSync(root) ? readdirSync(join(root, folder)) : []) {
    const path = join(folder, name);
    if (skipped.includes(path)) continue;
    const stat = lstatSync(join(root, path));
    const state = stat.isDirectory() ? FOLDER : `${stat.mode} ${stat.size} ${stat.mtimeMs}`;
    if (visit(path, state) && state === FOLDER) walk(root, skipped, visit, path);
  }
}

export function snapshot(root: string, skipped: string[]): Snapshot {
  const found: Snapshot = [];
  walk(root, skipped, (path, state) => found.push([path, state]) > 0);
  return found;
}

/** What is new or changed, with a new folder as one path, and what is gone. */
export function changesSince(
  before: Snapshot,
  root: string,
  skipped: string[],
): { written: string[]; removed: string[] } {
  const unseen = new Map(before);
  const written: string[] = [];
  walk(root, skipped, (path, state) => {
    const same = unseen.get(path) === state;
    unseen.delete(path);
    if (same || (state === FOLDER && skipped.some((skip) => skip.startsWith(`${path}/`)))) return true;
    written.push(path);
    return false;
  });
  return { written, removed: [...unseen.keys()] };
}
