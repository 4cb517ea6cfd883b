import { accessSync, constants, statSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { pathFolders } from '../shared/host-paths.ts';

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
