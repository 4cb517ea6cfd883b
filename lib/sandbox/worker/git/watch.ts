import { basename, join } from 'node:path';
import { POLL_VARIABLE } from '../../shared/layout.ts';
import { FolderWatch } from '../../shared/watch.ts';
import { broker } from '../broker-channel.ts';

const SETTLE_MS = 10;
const POLLS = Boolean(process.env[POLL_VARIABLE]);
/** In a git directory itself, these tell of a commit, a switch or an operation. */
const TELLING = /^(HEAD|packed-refs|logs|refs|sequencer|rebase-\w+|(MERGE|REVERT|CHERRY_PICK)_HEAD|BISECT_LOG)$/;

const watches = new Map<string, FolderWatch>();
let ownWrites = new Set<string>();
let changes = 0;
let syncedChanges = 0;
let timer: NodeJS.Timeout | undefined;

function tellBroker(): void {
  timer = undefined;
  // A broker that is away syncs when it is back.
  if (changes > syncedChanges) broker.call('git.changed').catch(() => {});
}

function watchInto(watch: FolderWatch, gitDir: string): void {
  for (const folder of ['', 'logs', 'logs/refs', 'refs']) watch.add(join(gitDir, folder));
  for (const folder of ['refs/heads', 'refs/tags', 'refs/notes']) watch.add(join(gitDir, folder), { deep: true });
}

/** Tells the broker when this git directory changes. */
export function watchGitDir(gitDir: string): void {
  if (watches.has(gitDir)) return;
  const watch: FolderWatch = new FolderWatch((path) => {
    const name = basename(path);
    if (name.endsWith('.lock') || ownWrites.has(path)) return;
    if (path === join(gitDir, name) && !TELLING.test(name)) return;
    if (['logs', 'refs', 'notes'].includes(name)) watchInto(watch, gitDir);
    changes++;
    if (!timer) timer = setTimeout(tellBroker, SETTLE_MS);
  });
  watches.set(gitDir, watch);
  watchInto(watch, gitDir);
  if (!watch.complete || POLLS) setInterval(() => broker.call('git.changed').catch(() => {}), 1000);
}

/** Runs `write` without reporting its changes to these files, or each host commit would echo from every sandbox. */
export async function unreported(paths: string[], write: () => Promise<void>): Promise<void> {
  ownWrites = new Set(paths);
  try {
    await write();
  } finally {
    ownWrites = new Set();
  }
}

export function hasUnsyncedChange(): boolean {
  return POLLS || changes > syncedChanges;
}

/** Counts the changes so far. The broker hands the count back to `markSynced` once it has carried them out. */
export function changeCount(): number {
  return changes;
}

export function markSynced(count: number): void {
  syncedChanges = count;
}
