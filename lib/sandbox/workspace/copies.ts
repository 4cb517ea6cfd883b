import { existsSync, renameSync, statfsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Operation } from '../progress.ts';
import { unlessMissing } from '../shared/errors.ts';
import { run } from '../shared/run.ts';
import { deleteFolder } from '../state/delete-folder.ts';
import { aside, readyCopiesOf, TREE, trim } from './cache.ts';
import { copyTree } from './copy-tree.ts';

/** Leaves the machine to the new sandbox's first command. */
const PAUSE_MS = 1000;
/** A ready copy takes at most this part of the disk's free space. */
const OF_FREE_SPACE = 0.1;

function takeReady(entry: string, copy: string): boolean {
  return readyCopiesOf(entry).some((ready) => {
    unlessMissing(() => renameSync(ready, copy));
    return existsSync(copy);
  });
}

/** Lends `use` a copy of an entry that nobody else has: one that was made ahead, or else a new one. */
export async function withCopy(
  entry: string,
  use: (copy: string) => Promise<void>,
  { signal, onProgress }: Operation,
): Promise<void> {
  const copy = aside(dirname(entry));
  try {
    if (!takeReady(entry, copy)) {
      onProgress?.({ type: 'step', message: 'Copying the dependencies from the cache' });
      await copyTree(join(entry, TREE), copy, ['.'], signal);
      if (!existsSync(entry)) throw new Error('It was pruned meanwhile.');
    }
    await use(copy);
  } finally {
    if (existsSync(copy)) await deleteFolder(copy);
  }
}

async function stock(entry: string, maxBytes: number): Promise<void> {
  for (const ready of readyCopiesOf(entry)) {
    if (existsSync(ready)) continue;
    const bytes = (await trim(maxBytes)).get(entry);
    if (bytes === undefined) return;
    const { bavail, bsize } = statfsSync(entry);
    if (bytes > bavail * bsize * OF_FREE_SPACE) return;
    const copy = aside(dirname(entry));
    try {
      await run('nice', ['-n', '19', 'cp', '-RPp', '--', join(entry, TREE), copy]);
      renameSync(copy, ready);
    } finally {
      if (existsSync(copy)) await deleteFolder(copy);
    }
  }
}

let stocking: Promise<unknown> = Promise.resolve();

/** Makes an entry's missing ready copies in the background, one at a time. Without them a create is only slower. */
export async function stockLater(entry: string, maxBytes: number): Promise<void> {
  await sleep(PAUSE_MS);
  stocking = stocking.then(() => stock(entry, maxBytes)).catch((error) => existsSync(entry) && console.error(error));
}
