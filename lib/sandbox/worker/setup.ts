import { chmodSync, existsSync, lstatSync, readdirSync, readFileSync, renameSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import type { Services } from '../channel/calls.ts';
import { SandboxError } from '../shared/errors.ts';
import { INSIDE } from '../shared/layout.ts';
import { run } from '../shared/run.ts';
import { ARCHIVE, MANIFEST, type Manifest, ROOTS, STAGING } from '../shared/setup-result.ts';

/** Moves a tree over another. A folder that is new goes in one step, whatever is in it. */
function merge(from: string, to: string): void {
  const source = lstatSync(from, { throwIfNoEntry: false });
  if (!source) return;
  // Go's modules are read-only folders, which can be neither moved nor emptied.
  const locked = source.isDirectory() && !(source.mode & 0o200);
  if (locked) chmodSync(from, source.mode | 0o700);
  if (source.isDirectory() && lstatSync(to, { throwIfNoEntry: false })?.isDirectory())
    for (const name of readdirSync(from)) merge(join(from, name), join(to, name));
  else renameSync(from, to);
  if (locked) chmodSync(to, source.mode);
}

/** Repeats a saved setup, from the copy that the host has moved in. */
async function unpack(): Promise<void> {
  const [workspace, git, rest] = [join(ROOTS.workspace, STAGING), join(INSIDE.git, STAGING), join(ROOTS.home, STAGING)];
  try {
    const manifest: Manifest = JSON.parse(readFileSync(join(rest, MANIFEST), 'utf8'));
    const clash = manifest.added.find((path) => existsSync(join(ROOTS.workspace, path)));
    if (clash) throw new SandboxError('COPY_FAILED', `This commit has its own ${clash}.`, 'Run the setup.');
    merge(workspace, ROOTS.workspace);
    merge(git, ROOTS.hooks);
    merge(join(rest, 'home'), ROOTS.home);
    const inWorktree = { cwd: ROOTS.workspace };
    if (existsSync(join(rest, ARCHIVE))) await run('tar', ['-xpf', join(rest, ARCHIVE)], inWorktree);
    for (const entry of manifest.gitConfig) {
      const [key = '', ...value] = entry.split('\n');
      const args = ['config', '--local', '--add', '--', key, value.length > 0 ? value.join('\n') : 'true'];
      await run('git', args, inWorktree);
    }
  } finally {
    await Promise.all([workspace, git, rest].map((path) => rm(path, { recursive: true, force: true })));
  }
}

export const setupServices: Services = { 'setup.unpack': unpack };
