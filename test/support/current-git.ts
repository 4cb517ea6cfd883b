import { existsSync, mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { isAtLeast } from '../../lib/sandbox/shared/text.ts';
import { findProgram } from './environment.ts';
import { cacheFolder, checkout, isRoot } from './machine.ts';
import type { World } from './world.ts';

/** The first with both reftable and relative worktree paths. */
const WANTED = '2.48';

/** The machine's git if it is recent, and otherwise conda-forge's, installed once. */
async function ensureCurrentGit(): Promise<string> {
  const own = findProgram('git') as string;
  if (isAtLeast((await execa(own, ['version'])).stdout.split(' ')[2] ?? '', WANTED)) return own;
  const folder = isRoot ? cacheFolder : join(checkout, '.cache');
  const prefix = join(folder, 'git');
  if (!existsSync(join(prefix, 'installed'))) {
    if (!findProgram('micromamba')) throw new Error(`Install git ${WANTED} or newer, or micromamba to fetch it.`);
    mkdirSync(folder, { recursive: true });
    const create = `micromamba create --quiet --yes --prefix "$0" --channel conda-forge "git>=${WANTED}"`;
    const once = `[ -e "$0/installed" ] || { rm -rf "$0" && ${create} && : > "$0/installed"; }`;
    await execa('flock', [`${prefix}.lock`, 'sh', '-c', once, prefix]);
  }
  return join(prefix, 'bin/git');
}

/** Makes that the host's git in a world. Call it before the world's first `ai`. */
export async function useCurrentGit(world: World): Promise<void> {
  symlinkSync(await ensureCurrentGit(), join(world.bin, 'git'));
}
