import { rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import type { Git } from '../shared/git.ts';
import { copyIndex, swapIndex } from '../shared/move-branch.ts';

/** About 2,000 files. */
const LARGE_BYTES = 200_000;
const PATIENCE_MS = 60_000;

/**
 * Git trusts no time of a file that was written in the index's own second, which after a checkout is thousands of them.
 * It reads those at each look until the index is written again, and our looks never write it. So this does, for a large
 * one. The work is done on a copy, so that the user's git is not locked out meanwhile.
 */
export async function refreshIndex(git: Git, signal?: AbortSignal): Promise<void> {
  // The git of a broker that was killed may yet write its own copy, which is of an older index.
  const [index, copy] = [join(git.gitDir, 'index'), join(git.gitDir, `index.refreshed-${process.pid}`)];
  const before = statSync(index);
  if (before.size < LARGE_BYTES) return;
  const isCurrent = (): boolean => statSync(index).ino === before.ino && statSync(index).mtimeMs === before.mtimeMs;
  try {
    copyIndex(index, copy);
    const args = ['update-index', '-q', '--ignore-submodules', '--unmerged', '--refresh', '--force-write-index'];
    await git.run(args, { env: { GIT_INDEX_FILE: copy }, timeoutMs: PATIENCE_MS, signal });
    swapIndex(git, copy, isCurrent);
  } finally {
    for (const path of [copy, `${copy}.lock`]) rmSync(path, { force: true });
  }
}
