import { lstatSync, readdirSync, type Stats } from 'node:fs';
import { posix } from 'node:path';
import { unlessMissing } from './errors.ts';

// A file's name need not be UTF-8. Read as Latin-1, it goes from git to the file system and back unchanged.

/** The bytes of a Latin-1 path below a folder. */
export function bytePath(folder: string, path: string): Buffer {
  return Buffer.concat([Buffer.from(`${folder}/`), Buffer.from(path, 'latin1')]);
}

/** Latin-1 lines as input for `-z --stdin`. */
export function nulInput(lines: string[]): Buffer {
  return Buffer.from(lines.map((line) => `${line}\0`).join(''), 'latin1');
}

export function fromLatin1(path: string): string {
  return Buffer.from(path, 'latin1').toString();
}

/** Whether git can store what is there. It would open a folder as a repository, and fail on a FIFO. */
export function isStorable(folder: string, path: string): boolean {
  const stat = unlessMissing(() => lstatSync(bytePath(folder, path)));
  return !!stat && (stat.isFile() || stat.isSymbolicLink());
}

/** The outermost thing at or above a path that is not a folder, or else the folder at it. Follows no symlink. */
export function occupant(root: string, path: string): { path: string; stat: Stats } | undefined {
  let here = '';
  for (const part of path.split('/')) {
    here = posix.join(here, part);
    const stat = unlessMissing(() => lstatSync(bytePath(root, here)));
    if (!stat?.isDirectory() || here === path) return stat && { path: here, stat };
  }
  return undefined;
}

function filesBelow(root: string, folder: string): string[] {
  return readdirSync(bytePath(root, folder), { withFileTypes: true, encoding: 'latin1' }).flatMap((entry) =>
    entry.isDirectory() ? filesBelow(root, `${folder}/${entry.name}`) : `${folder}/${entry.name}`,
  );
}

/** The files that writing one at a path would replace. */
export function filesInTheWay(root: string, path: string): string[] {
  const found = occupant(root, path);
  return found?.stat.isDirectory() ? filesBelow(root, path) : found ? [found.path] : [];
}
