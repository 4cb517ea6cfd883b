import { randomBytes } from 'node:crypto';
import { existsSync, lstatSync, renameSync, statSync, utimesSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Pass } from '../prune/pass.ts';
import type { Repository } from '../records/record.ts';
import { listRecords } from '../records/store.ts';
import { namesIn, unlessMissing } from '../shared/errors.ts';
import { deleteFolder } from '../state/delete-folder.ts';
import { diskUsage } from '../state/disk-usage.ts';
import { makePrivateFolder } from '../state/home.ts';
import { livePid, processId } from '../state/process-id.ts';
import { readCached, writeStored } from '../state/store.ts';
import { cacheFolder } from './files.ts';

// An entry is a folder with our record, the tree that a sandbox wrote, and ready copies of that tree. No sandbox sees
// it, and the host only moves, copies, measures and deletes those trees. A name is never used twice, so an entry that
// is still there after a copy was whole throughout.

const RECORD = 'entry.json';
export const TREE = 'tree';
const READY_COPIES = ['ready-1', 'ready-2'];
/** Only this many of the entries that were used last have ready copies. */
const MAX_STOCKED = 3;

const entriesIn = (folder: string): string[] => namesIn(folder).map((name) => join(folder, name));
const uniqueName = (lead: string): string => `${lead}-${randomBytes(4).toString('hex')}`;
export const readyCopiesOf = (entry: string): string[] => READY_COPIES.map((name) => join(entry, name));
/** Where this process assembles or deletes a tree. */
export const aside = (folder: string): string => join(folder, uniqueName(`.${processId()}`));

/** The folder of the entry for the first of the keys that has one. It counts as used. */
export function findEntry(repo: Repository, keys: string[]): string | undefined {
  const folder = cacheFolder(repo);
  const names = namesIn(folder);
  const name = keys.map((key) => names.find((each) => each.startsWith(`${key}-`))).find(Boolean);
  if (name) unlessMissing(() => utimesSync(join(folder, name, RECORD), new Date(), new Date()));
  return name && join(folder, name);
}

/** Deletes an entry, or a part of it. */
export async function dropEntry(entry: string, part: string = entry): Promise<void> {
  const doomed = aside(dirname(entry));
  unlessMissing(() => renameSync(part, doomed));
  await deleteFolder(doomed);
}

/** The entries of one repository's folder, and what killed commands left there. */
function settledIn(folder: string): string[] {
  return namesIn(folder).flatMap((name) => (name.startsWith('.') && livePid(name.slice(1)) ? [] : join(folder, name)));
}

/**
 * Drops what was used longest ago, in every repository, until the rest fits: ready copies first, then entries. Gives the
 * size of each entry for which one more ready copy would fit.
 */
export async function trim(maxBytes: number): Promise<Map<string, number>> {
  const entries = entriesIn(cacheFolder())
    .flatMap(settledIn)
    .map((entry) => ({
      entry,
      usedAt: unlessMissing(() => statSync(join(entry, RECORD)))?.mtimeMs ?? 0,
      bytes: readCached<{ bytes: number }>(join(entry, RECORD))?.bytes,
    }));
  let room = maxBytes;
  const kept: [entry: string, bytes: number][] = [];
  for (const { entry, bytes } of entries.sort((a, b) => b.usedAt - a.usedAt)) {
    if (bytes === undefined || bytes > room) await dropEntry(entry);
    else {
      room -= bytes;
      kept.push([entry, bytes]);
    }
  }
  const stockable = new Map<string, number>();
  for (const [at, [entry, bytes]] of kept.entries()) {
    // The room for a missing ready copy is set aside too, so that older entries make way for it.
    for (const ready of readyCopiesOf(entry)) {
      const fits = at < MAX_STOCKED && bytes <= room;
      if (fits) room -= bytes;
      if (fits && !existsSync(ready)) stockable.set(entry, bytes);
      if (!fits && existsSync(ready)) await dropEntry(entry, ready);
    }
  }
  return stockable;
}

/** Moves a tree out of a sandbox's reach and into the cache. Gives the entry, if it fitted. */
export async function addEntry(
  repo: Repository,
  key: string,
  tree: string,
  maxBytes: number,
): Promise<string | undefined> {
  const folder = cacheFolder(repo);
  const entry = makePrivateFolder(aside(folder));
  const settled = join(folder, uniqueName(key));
  try {
    renameSync(tree, join(entry, TREE));
    const bytes = await diskUsage(entry);
    if (bytes > maxBytes || !lstatSync(join(entry, TREE)).isDirectory()) return undefined;
    writeStored(join(entry, RECORD), { bytes });
    renameSync(entry, settled);
  } finally {
    if (existsSync(entry)) await deleteFolder(entry);
  }
  await trim(maxBytes);
  return settled;
}

/** Empties the cache. Sandboxes have their own copies, and lose nothing. */
export async function pruneSetupCache(pass: Pass): Promise<void> {
  for (const folder of entriesIn(cacheFolder())) {
    for (const entry of settledIn(folder)) await pass.drop('setup-cache', entry, () => dropEntry(entry), entry);
    // A sandbox's record is there before its `create` works in the folder.
    const used = listRecords().some(({ repo }) => cacheFolder(repo) === folder);
    if (!used && !pass.options.dryRun) await pass.attempt(() => deleteFolder(folder));
  }
}
