import { execFileSync } from 'node:child_process';
import { readdirSync, rmSync, statSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { refreshIndex } from '../../../lib/sandbox/git/refresh-index.ts';
import { Git } from '../../../lib/sandbox/shared/git.ts';
import { useWorld } from '../../support/index.ts';

const world = useWorld();
const PAST = 1_600_000_000;
const name = (n: number) => `${'long/'.repeat(100)}${n}`;
beforeAll(() => world.enter());

/** A large index, all of whose files were written in its own second. */
async function checkout() {
  const names = Array.from({ length: 400 }, (_, n) => name(n));
  const repo = await world.repo(Object.fromEntries(names.map((each) => [each, 'one\n'])));
  const index = join(repo, '.git/index');
  await world.git(repo, 'config', 'core.trustCtime', 'false');
  for (const each of names) utimesSync(join(repo, each), PAST, PAST);
  await world.git(repo, 'update-index', '--refresh');
  utimesSync(index, PAST, PAST);
  return { repo, index, git: new Git(join(repo, '.git'), repo) };
}

test("the index is written again, and an edit in the checkout's own second still shows", async () => {
  const { repo, index, git } = await checkout();
  utimesSync(world.write(join(repo, name(7)), 'two\n'), PAST, PAST);
  await refreshIndex(git);
  expect(statSync(index).mtimeMs).toBeGreaterThan(PAST * 1000);
  expect(await world.git(repo, 'status', '--porcelain')).toBe(` M ${name(7)}`);
  expect(readdirSync(git.gitDir).filter((each) => each.startsWith('index'))).toEqual(['index']);
});

test("what the user stages meanwhile is kept, and the user's lock is left alone", async () => {
  const { repo, index, git } = await checkout();
  const lock = world.write(`${index}.lock`, 'mine');
  await expect(refreshIndex(git)).rejects.toMatchObject({ code: 'GIT_BUSY' });
  rmSync(lock);

  world.write(join(repo, 'new'), 'new\n');
  const refreshing = refreshIndex(git);
  execFileSync('git', ['add', 'new'], { cwd: repo });
  await refreshing;
  expect(await world.git(repo, 'status', '--porcelain')).toBe('A  new');
});
