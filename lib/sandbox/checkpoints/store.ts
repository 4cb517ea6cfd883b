import { rmSync } from 'node:fs';
import type { Operation } from '../progress.ts';
import { type SandboxRecord, sandboxFolder } from '../records/record.ts';
import type { Part } from '../shared/checkpoint-protocol.ts';
import { namesIn } from '../shared/errors.ts';
import { withLock } from '../state/lock.ts';
import { readStored, writeStored } from '../state/store.ts';

// Checkpoints are packs in a folder that no sandbox can see and no `gc` knows of. The host never opens one.

const KEEP_AUTOMATIC = 20;
const KEEP_AUTOMATIC_MS = 14 * 24 * 60 * 60 * 1000;

export interface Checkpoint {
  /** Counts from 1 in each sandbox, and is never used again. */
  id: number;
  createdAt: string;
  /** Asked for, or taken before an agent's run or a rollback. */
  kind: 'manual' | 'agent' | 'rollback';
  message: string;
  head: string | null;
  /** How many paths were not committed. */
  files: number;
  /** Nested repositories, which are neither saved nor removed. */
  skipped: string[];
}

export interface Stored extends Checkpoint {
  parts: (Part & { manifest: string })[];
}

export interface Ledger {
  lastId: number;
  /** Oldest first. */
  checkpoints: Stored[];
}

export function storePath({ name }: SandboxRecord, file = ''): string {
  return sandboxFolder(name, 'checkpoints', file);
}

export function packName(id: number, part: number): string {
  return `${id}-${part}.pack`;
}

export function readLedger(record: SandboxRecord): Ledger {
  return readStored<Ledger>(storePath(record, 'list.json')) ?? { lastId: 0, checkpoints: [] };
}

/** Then deletes the packs that it does not name, such as one that a killed command left. */
export function saveLedger(record: SandboxRecord, ledger: Ledger): void {
  writeStored(storePath(record, 'list.json'), ledger, { durable: true });
  const named = new Set(ledger.checkpoints.flatMap(({ id, parts }) => parts.map((_, at) => packName(id, at))));
  for (const file of namesIn(storePath(record))) {
    if (file.endsWith('.pack') && !named.has(file)) rmSync(storePath(record, file));
  }
}

export function withCheckpoints<T>(record: SandboxRecord, work: () => Promise<T>, operation?: Operation): Promise<T> {
  return withLock(`checkpoints-${record.name}`, work, operation);
}

export function publicPart({ parts: _parts, ...checkpoint }: Stored): Checkpoint {
  return checkpoint;
}

const ageOf = ({ createdAt }: Checkpoint): number => Date.now() - Date.parse(createdAt);

/** Those that were asked for stay as long as the sandbox. */
export function unexpired<T extends Checkpoint>(checkpoints: T[]): T[] {
  const recent = checkpoints.filter(({ kind }) => kind !== 'manual').slice(-KEEP_AUTOMATIC);
  return checkpoints.filter((one) => one.kind === 'manual' || (recent.includes(one) && ageOf(one) < KEEP_AUTOMATIC_MS));
}

/** Oldest first. */
export function listCheckpoints(record: SandboxRecord): Checkpoint[] {
  return readLedger(record).checkpoints.map(publicPart);
}

/** Deletes the checkpoints of at least that age, and gives them. */
export function expireCheckpoints(record: SandboxRecord, olderThanMs: number): Promise<Checkpoint[]> {
  return withCheckpoints(record, async () => {
    const { lastId, checkpoints } = readLedger(record);
    const old = checkpoints.filter((one) => ageOf(one) >= olderThanMs);
    if (old.length > 0) saveLedger(record, { lastId, checkpoints: checkpoints.filter((one) => !old.includes(one)) });
    return old.map(publicPart);
  });
}
