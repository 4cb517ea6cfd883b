import { existsSync, statSync, watch } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Git } from '../../../lib/sandbox/shared/git.ts';
import { moveBranch } from '../../../lib/sandbox/shared/move-branch.ts';
import { until, useWorld } from '../../support/index.ts';

const world = useWorld();

test('installs the index before the ref, and neither when the ref has moved', async () => {
  world.enter();
  const repo = await world.repo();
  await world.ok('sh', ['-ec', 'echo a > a; git add a; git commit -qm a; git reset -q HEAD~'], { cwd: repo });
  const git = new Git(join(repo, '.git'), repo);
  const [from, to] = (await world.git(repo, 'rev-parse', 'HEAD', 'ORIG_HEAD')).split('\n') as [string, string];
  const move = { ref: 'refs/heads/main', from, to, stagedPrefix: 'refs/staged/', shieldGitlinks: false };
  const index = join(git.gitDir, 'index');
  const before = statSync(index).ino;
  await expect(moveBranch(git, { ...move, from: to, to: from })).rejects.toMatchObject({ code: 'GIT_BUSY' });
  expect([statSync(index).ino, existsSync(`${index}.lock`)]).toEqual([before, false]);

  const order: string[] = [];
  const watchers = ['', 'refs/heads'].map((folder) =>
    watch(
      join(git.gitDir, folder),
      (event, name) => event === 'rename' && /^(index|main)$/.test(`${name}`) && order.push(`${name}`),
    ),
  );
  await moveBranch(git, move);
  await until(() => order.length === 2);
  for (const watcher of watchers) watcher.close();
  expect([order, await world.git(repo, 'status', '--short')]).toEqual([['index', 'main'], '']);
});
