import { expect } from 'vitest';
import type { World } from '../support/index.ts';

/** A script that commits a file of this name, with the name as its text and as the subject. */
export const commit = (name: string) => `echo ${name} > ${name}; git add ${name}; git commit -qm ${name}`;

/** The error of `ai sandbox …`, which must fail. */
export async function failure(world: World, cwd: string, ...args: string[]) {
  const { exitCode, stdout, output } = await world.ai(['sandbox', ...args, '--json'], { cwd });
  expect(exitCode, output).toBe(1);
  return JSON.parse(stdout).error;
}

/** Each sandbox that `ls` shows in a folder, as its branch and its sync state. */
export async function listed(world: World, cwd: string): Promise<string[]> {
  const all: { branch: string; sync: string }[] = JSON.parse(
    await world.ok('ai', ['sandbox', 'ls', '--json'], { cwd }),
  );
  return all.map(({ branch, sync }) => `${branch} ${sync}`);
}
