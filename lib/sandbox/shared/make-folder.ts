import { mkdirSync } from 'node:fs';
import { join, relative, sep } from 'node:path';
import { codeOf } from './errors.ts';

/** Makes a folder and its parents below `base`. Where the user has moved or deleted `base`, it is not made again. */
export function makeFolderIn(base: string, path: string): void {
  let folder = base;
  for (const part of relative(base, path).split(sep)) {
    folder = join(folder, part);
    try {
      mkdirSync(folder);
    } catch (error) {
      if (codeOf(error) !== 'EEXIST') throw error;
    }
  }
}
