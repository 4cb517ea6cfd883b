import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { findStartingPoint } from '../../../lib/sandbox/git/starting-point.ts';
import { withRepositoryLock } from '../../../lib/sandbox/git/worktree.ts';
import { locate } from '../../../lib/sandbox/records/locate.ts';
import { findProgram } from '../../support/environment.ts';
import { until, useWorld } from '../../support/index.ts';

const world = useWorld();

test("a create waits for another's worktree that is half made", async () => {
  world.enter();
  const repo = await world.repo();
  await world.git(repo, 'worktree', 'add', '--quiet', join(world.root, 'other'));
  const place = await locate(repo);
  const failures = world.mkdir(join(world.root, 'failures'));
  const git = `#!/bin/sh\n${findProgram('git')} "$@" && exit\n: > ${failures}/$$; exit 128\n`;
  world.write(join(world.bin, 'git'), git, 0o755);

  const [finding] = await withRepositoryLock(place.repo, async () => {
    // As `git worktree add` has it, between making the file and writing it.
    const commonDir = world.write(join(repo, '.git/worktrees/other/commondir'), '');
    const found = findStartingPoint(place, 'new', undefined, Promise.resolve([]));
    await until(() => readdirSync(failures).length > 0);
    world.write(commonDir, '../..\n');
    return [found];
  });
  expect(await finding).toMatchObject({ newBranch: true, base: 'refs/heads/main' });
});
