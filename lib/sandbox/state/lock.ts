import { mkdirSync, renameSync, rmdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Operation } from '../progress.ts';
import { codeOf, namesIn, unlessMissing } from '../shared/errors.ts';
import { makePrivateFolder, statePath } from './home.ts';
import { livePid, processId } from './process-id.ts';

let taken = 0;

function isOccupied(error: unknown): boolean {
  return codeOf(error) === 'ENOTEMPTY' || codeOf(error) === 'EEXIST';
}

/** Drops the claims of dead processes, and the lock with its last claim. Gives the process that holds it. */
function sweep(lock: string): number | undefined {
  for (const claim of namesIn(lock)) {
    const pid = livePid(claim);
    if (pid) return pid;
    rmSync(join(lock, claim), { recursive: true, force: true });
  }
  try {
    unlessMissing(() => rmdirSync(lock));
  } catch (error) {
    if (!isOccupied(error)) throw error;
  }
  return undefined;
}

/**
 * Takes a lock if it is free, and gives the function that releases it.
 *
 * A lock is a folder that holds one claim, named for its process. Renaming a folder succeeds only onto a missing or
 * empty one, and a dead process's claim is removed by name, so two takers of a stale lock cannot both win. Libraries
 * that judge staleness by age would make the command after a `kill -9` wait.
 */
export function tryLock(name: string): (() => void) | undefined {
  const lock = join(makePrivateFolder(statePath('locks')), name);
  if (sweep(lock)) return undefined;
  const claim = `${processId()}-${taken++}`;
  const aside = statePath('locks', `.${claim}`);
  mkdirSync(join(aside, claim), { recursive: true });
  try {
    renameSync(aside, lock);
  } catch (error) {
    rmSync(aside, { recursive: true });
    if (isOccupied(error)) return undefined;
    throw error;
  }
  return () => {
    unlessMissing(() => rmdirSync(join(lock, claim)));
    sweep(lock);
  };
}

/** Runs `work` while no other process, or other call in this one, holds the lock of that name. Not re-entrant. */
export async function withLock<T>(name: string, work: () => Promise<T>, operation: Operation = {}): Promise<T> {
  for (let attempt = 0; ; attempt++) {
    const release = tryLock(name);
    if (release) {
      try {
        return await work();
      } finally {
        release();
      }
    }
    if (attempt === 50) operation.onProgress?.({ type: 'step', message: `Waiting for another command (${name})` });
    await sleep(Math.min(2 + attempt, 50), undefined, { signal: operation.signal });
  }
}

export function isLocked(name: string): boolean {
  return namesIn(statePath('locks', name)).some(livePid);
}

/** The locks of processes that were killed, and their claims that never became one. */
export function staleLocks(): string[] {
  const names = namesIn(statePath('locks'));
  return names.filter((name) => !(name.startsWith('.') ? livePid(name.slice(1)) : isLocked(name)));
}

/** Removes those of the locks that are still stale. */
export function sweepLocks(names: string[]): void {
  for (const name of names) sweep(statePath('locks', name));
}
