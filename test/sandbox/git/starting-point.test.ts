import { join } from 'node:path';
import { expect, test } from 'vitest';
import { findStartingPoint } from '../../../lib/sandbox/git/starting-point.ts';
import { withRepositoryLock } from '../../../lib/sandbox/git/worktree.ts';
import { locate } from '../../../lib/sandbox/records/locate.ts';
import { useWorld } from '../../support/index.ts';

const world = useWorld();

test("a create waits for another's worktree that is half made", async () => {
  world.enter();
  const repo = await world.repo();
  await world.git(repo, 'worktree', 'add', '--quiet', join(world.root, 'other'));
  const place = await locate(repo);
  await world.git(repo, 'branch', 'old');

  const [finding] = await withRepositoryLock(place.repo, async () => {
    // As `git worktree add` has it, between making the file and writing it.
    const commonDir = world.write(join(repo, '.git/worktrees/other/commondir'), '');
    expect((await world.run('git', ['for-each-ref', '--format=%(worktreepath)'])).exitCode).toBe(128);
    const waiting = findStartingPoint(place, 'old', undefined, Promise.resolve([]));
    for (const branch of ['new', 'newer'])
      expect(await findStartingPoint(place, branch, undefined, Promise.resolve([]))).toMatchObject({ newBranch: true });
    world.write(commonDir, '../..\n');
    return [waiting];
  });
  expect(await finding).toMatchObject({ newBranch: false, base: 'refs/heads/main' });
});
