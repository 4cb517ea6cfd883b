import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Git } from '../../../lib/sandbox/shared/git.ts';
import { pack } from '../../../lib/sandbox/worker/git/pack.ts';
import { useWorld } from '../../support/index.ts';

const world = useWorld();

test("a partial clone does not ask its remote for a commit of the host's that it lacks", async () => {
  world.enter();
  const [repo, asked] = [await world.repo(), join(world.root, 'asked')];
  const settings = { url: repo, promisor: 'true', uploadpack: `touch ${asked}; false` };
  for (const [key, value] of Object.entries(settings)) await world.git(repo, 'config', `remote.origin.${key}`, value);
  await world.git(repo, 'commit', '--allow-empty', '-m', 'Work');
  const [tip, base] = (await world.git(repo, 'rev-parse', 'HEAD', 'HEAD~')).split('\n');

  const request = { wants: [tip], haves: [base, '1'.repeat(40)], trustMirror: true };
  expect(await pack(new Git(join(repo, '.git')), request)).toMatchObject({ result: { onHaves: true } });
  expect(existsSync(asked)).toBe(false);
});
