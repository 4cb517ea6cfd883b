import { accessSync, constants, statSync } from 'node:fs';
import { delimiter, isAbsolute, join, resolve } from 'node:path';

/** The folders on PATH. Relative ones are left out, as they would find programs that a sandbox wrote. */
export function pathFolders(): string[] {
  return (process.env.PATH ?? '').split(delimiter).filter((folder) => isAbsolute(folder));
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
