import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { namesIn } from '../../shared/errors.ts';
import { hasRepositoryFile } from '../files.ts';

/** The files in the first of the specification's three places that has any. None where we have a file of our own. */
export function findDevcontainers(root: string): string[] {
  if (hasRepositoryFile(root)) return [];
  const folder = join(root, '.devcontainer');
  const usual = [join(folder, 'devcontainer.json'), join(root, '.devcontainer.json')].find(existsSync);
  if (usual) return [usual];
  const names = namesIn(folder);
  return names
    .map((name) => join(folder, name, 'devcontainer.json'))
    .filter(existsSync)
    .sort();
}
