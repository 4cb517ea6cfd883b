import { expect } from 'vitest';
import { type Box, until, type World } from '../support/index.ts';

/** A script that commits a file of this name, with the name as its text and as the subject. */
export const commit = (name: string) => `echo ${name} > ${name}; git add ${name}; git commit -qm ${name}`;

/** The error of `ai sandbox …`, which must fail. */
export async function failure(world: World, cwd: string, ...args: string[]) {
  const { exitCode, stdout, output } = await world.ai(['sandbox', ...args, '--json'], { cwd });
  expect(exitCode, output).toBe(1);
  return [JSON.parse(stdout)].flat()[0].error;
}

/** Each sandbox that `ls` shows in a folder, as its branch and its sync state. */
export async function listed(world: World, cwd: string): Promise<string[]> {
  const all: { branch: string; sync: string }[] = JSON.parse(
    await world.ok('ai', ['sandbox', 'ls', '--json'], { cwd }),
  );
  return all.map(({ branch, sync }) => `${branch} ${sync}`);
}

export const sh = (world: World, cwd: string, script: string) => world.ok('sh', ['-ec', script], { cwd });

/** A commit made inside reaches the host, one made on the host is seen inside, and both sides are clean. */
export async function expectRoundTrip(box: Box) {
  await box.sh(commit('inside'));
  await until(async () => (await box.host('git log -1 --format=%s')) === 'inside');
  await until(async () => (await box.host('git status --porcelain')) === '');
  await box.host(commit('outside'));
  await until(async () => (await box.sh('git log -2 --format=%s; git status --porcelain')) === 'outside\ninside');
}
