import { chmodSync, lstatSync, mkdirSync, readdirSync, type Stats, utimesSync } from 'node:fs';
import { cpus } from 'node:os';
import { dirname, join } from 'node:path';
import { inLanes } from '../shared/concurrency.ts';
import { run } from '../shared/run.ts';

/** Enough pieces to keep every worker busy, and few enough that finding them costs nothing. */
const ENOUGH_PIECES = 150;
const MAX_DEPTH = 4;
const MAX_BATCH = 500;
const WORKERS = Math.min(Math.max(cpus().length, 2), 8);

/** Replaces folders by what is in them, a level at a time. A read-only one stays whole, since `cp` must make it. */
function split(root: string, paths: string[]): { pieces: string[]; opened: Map<string, Stats> } {
  const opened = new Map<string, Stats>();
  let pieces = paths;
  for (let depth = 0; depth < MAX_DEPTH && pieces.length < ENOUGH_PIECES; depth++) {
    pieces = pieces.flatMap((path) => {
      const stat = lstatSync(join(root, path));
      if (!stat.isDirectory() || !(stat.mode & 0o200)) return path;
      opened.set(path, stat);
      return readdirSync(join(root, path)).map((name) => join(path, name));
    });
  }
  return { pieces, opened };
}

/** Groups of pieces that have one parent. */
function batches(pieces: string[]): string[][] {
  const size = Math.min(Math.ceil(pieces.length / (4 * WORKERS)), MAX_BATCH);
  const all: string[][] = [];
  for (const path of pieces) {
    const last = all.at(-1);
    if (last?.[0] && last.length < size && dirname(last[0]) === dirname(path)) last.push(path);
    else all.push([path]);
  }
  return all;
}

/**
 * Copies paths from one root to another with several `cp` at once. Every file is a new one, never a hard link. From
 * coreutils 9 on, `cp` shares their blocks where the file system can.
 */
export async function copyTree(from: string, to: string, paths: string[], signal?: AbortSignal): Promise<void> {
  const { pieces, opened } = split(from, paths);
  for (const folder of new Set([...opened.keys(), ...pieces.map(dirname)]))
    mkdirSync(join(to, folder), { recursive: true });
  await inLanes(batches(pieces), WORKERS, (batch) =>
    run('cp', ['-RPpf', '--', ...batch, join(to, dirname(batch[0] as string))], { cwd: from, signal }),
  );
  for (const [folder, { mode, atime, mtime }] of opened) {
    chmodSync(join(to, folder), mode);
    utimesSync(join(to, folder), atime, mtime);
  }
}
