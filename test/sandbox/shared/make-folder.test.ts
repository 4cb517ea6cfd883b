import { existsSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { makeFolderIn } from '../../../lib/sandbox/shared/make-folder.ts';
import { useWorld } from '../../support/index.ts';

const world = useWorld();

test('folders are made in a repository, and never where a moved one was', () => {
  const repo = world.mkdir(join(world.root, 'before'));
  const pack = join(repo, 'objects/quarantine/pack');
  makeFolderIn(repo, pack);
  makeFolderIn(repo, pack);
  expect(existsSync(pack)).toBe(true);

  renameSync(repo, join(world.root, 'after'));
  expect(() => makeFolderIn(repo, pack)).toThrow('ENOENT');
  expect(existsSync(repo)).toBe(false);
});
