import { accessSync, constants, statSync } from 'node:fs';
import { delimiter, isAbsolute, join, resolve } from 'node:path';
import { statePath } from '../state/home.ts';

export function isWithin(path: string, folder: string): boolean {
  return `${path}/`.startsWith(folder.endsWith('/') ? folder : `${folder}/`);
}

/** The folders on PATH, without those that may hold what a sandbox wrote: relative ones, and any in a worktree. */
export function pathFolders(): string[] {
  return (process.env.PATH ?? '')
    .split(delimiter)
    .filter((folder) => isAbsolute(folder) && !isWithin(folder, statePath()));
}

function isProgram(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

/** The full path of a program, given its name or a path. */
export function findProgram(name: string): string | undefined {
  return (name.includes('/') ? [resolve(name)] : pathFolders().map((folder) => join(folder, name))).find(isProgram);
}
