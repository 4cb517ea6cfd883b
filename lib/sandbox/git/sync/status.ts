import { type SandboxRecord, sandboxFolder } from '../../records/record.ts';
import { shellQuote } from '../../shared/text.ts';
import { readCached, writeStored } from '../../state/store.ts';

export interface SyncStatus {
  state: 'synced' | 'off-branch' | 'mid-operation' | 'diverged' | 'branch-missing' | 'failed';
  /** What is the matter, and the next step. Absent when synced. */
  message?: string;
  hint?: string;
}

export interface SyncRecord {
  /** The last commit at which both sides stood. */
  agreed?: string;
  status: SyncStatus;
}

export const SYNCED: SyncStatus = { state: 'synced' };

export function readSyncRecord(record: SandboxRecord): SyncRecord {
  return readCached<SyncRecord>(sandboxFolder(record.name, 'sync.json')) ?? { status: SYNCED };
}

export function saveSyncRecord(record: SandboxRecord, sync: SyncRecord): void {
  writeStored(sandboxFolder(record.name, 'sync.json'), sync);
}

export function syncCommand({ branch }: SandboxRecord, flags: string): string {
  return `\`ai sandbox sync ${shellQuote(branch)} ${flags}\``;
}
