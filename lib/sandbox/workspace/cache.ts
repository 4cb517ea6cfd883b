import { randomBytes } from 'node:crypto';
import { existsSync, lstatSync, renameSync, statSync, utimesSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { deleteFolder } from '../lifecycle/delete-folder.ts';
import { diskUsage, namesIn, type Pass } from '../prune/pass.ts';
import type { Repository } from '../records/record.ts';
import { listRecords } from '../records/store.ts';
import { unlessMissing } from '../shared/errors.ts';
import { makePrivateFolder } from '../state/home.ts';
import { livePid, processId } from '../state/process-id.ts';
import { readCached, writeStored } from '../state/store.ts';
import { cacheFolder } from './files.ts';

// An entry is a folder with our record and the tree that a sandbox wrote. The host only moves, measures and deletes
// that tree. A name is never used twice, so an entry that is still there after a copy was whole throughout.

const RECORD = 'entry.json';
export const TREE = 'tree';

const entriesIn = (folder: string): string[] => namesIn(folder).map((name) => join(folder, name));
const uniqueName = (lead: string): string => `${lead}-${randomBytes(4).toString('hex')}`;
/** Where this process assembles or deletes an entry. */
const aside = (folder: string): string => join(folder, uniqueName(`.${processId()}`));

/** The folder of the entry for the first of the keys that has one. It counts as used. */
export function findEntry(repo: Repository, keys: string[]): string | undefined {
  const folder = cacheFolder(repo);
  const names = namesIn(folder);
  const name = keys.map((key) => names.find((each) => each.startsWith(`${key}-`))).find(Boolean);
  if (name) unlessMissing(() => utimesSync(join(folder, name), new Date(), new Date()));
  return name && join(folder, name);
}

export async function dropEntry(entry: string): Promise<void> {
  const doomed = aside(dirname(entry));
  unlessMissing(() => renameSync(entry, doomed));
  await deleteFolder(doomed);
}

/** The entries of one repository's folder, and what killed commands left there. */
function settledIn(folder: string): string[] {
  return namesIn(folder).flatMap((name) => (name.startsWith('.') && livePid(name.slice(1)) ? [] : join(folder, name)));
}

/** Drops the entries that were used longest ago, in every repository, until the rest fit. */
async function trim(maxBytes: number): Promise<void> {
  const entries = entriesIn(cacheFolder())
    .flatMap(settledIn)
    .map((entry) => ({
      entry,
      usedAt: statSync(entry, { throwIfNoEntry: false })?.mtimeMs ?? 0,
      bytes: readCached<{ bytes: number }>(join(entry, RECORD))?.bytes,
    }));
  let total = 0;
  for (const { entry, bytes } of entries.sort((a, b) => b.usedAt - a.usedAt)) {
    total += bytes ?? 0;
    if (bytes === undefined || total > maxBytes) await dropEntry(entry);
  }
}

/** Moves a tree out of a sandbox's reach and into the cache. Says whether it fitted. */
export async function addEntry(repo: Repository, key: string, tree: string, maxBytes: number): Promise<boolean> {
  const folder = cacheFolder(repo);
  const entry = makePrivateFolder(aside(folder));
  try {
    renameSync(tree, join(entry, TREE));
    const bytes = await diskUsage(entry);
    if (bytes > maxBytes || !lstatSync(join(entry, TREE)).isDirectory()) return false;
    writeStored(join(entry, RECORD), { bytes });
    renameSync(entry, join(folder, uniqueName(key)));
  } finally {
    if (existsSync(entry)) await deleteFolder(entry);
  }
  await trim(maxBytes);
  return true;
}

/** Empties the cache. Sandboxes have their own copies, and lose nothing. */
export async function pruneSetupCache(pass: Pass): Promise<void> {
  for (const folder of entriesIn(cacheFolder())) {
    for (const entry of settledIn(folder)) await pass.drop('setup-cache', entry, () => dropEntry(entry), entry);
    // A sandbox's record is there before it mounts the folder.
    const mounted = listRecords().some(({ repo }) => cacheFolder(repo) === folder);
    if (!mounted && !pass.options.dryRun) await pass.attempt(() => deleteFolder(folder));
  }
}
