import { existsSync, rmSync, statfsSync } from 'node:fs';
import { writeAtomic } from '../shared/atomic-write.ts';
import { unlessMissing } from '../shared/errors.ts';
import { statePath } from './home.ts';

// The commands that free space first need a little of it, for a lock and a record. So a file holds some back.

const RESERVE_BYTES = 1024 * 1024;

function freeBytes(): number {
  const disk = unlessMissing(() => statfsSync(statePath()));
  return disk ? disk.bavail * disk.bsize : 0;
}

export function keepReserve(): void {
  if (existsSync(statePath('reserve')) || freeBytes() < 4 * RESERVE_BYTES) return;
  // A file system that compresses would store zeros in no space.
  writeAtomic(statePath('reserve'), Buffer.from(new Float64Array(RESERVE_BYTES / 8).map(Math.random).buffer));
}

/** Gives up the reserve if the disk is full. */
export function makeRoom(): void {
  if (freeBytes() < RESERVE_BYTES / 4) rmSync(statePath('reserve'), { force: true });
}
