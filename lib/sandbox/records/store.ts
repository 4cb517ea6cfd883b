import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { codeOf, SandboxError, unlessMissing } from '../shared/errors.ts';
import { statePath } from '../state/home.ts';
import { readStored, writeStored } from '../state/store.ts';
import { type Repository, type SandboxRecord, sandboxFolder } from './record.ts';

/** The record is all that ties a folder of work to its repository, so there are two copies. */
const COPIES = ['record.json', 'record.copy.json'];

function readRecordIn(folder: string): SandboxRecord | undefined {
  let damaged = false;
  for (const copy of COPIES) {
    try {
      const record = readStored<SandboxRecord>(join(folder, copy));
      if (record) return record;
    } catch (error) {
      if (codeOf(error) !== 'STATE_DAMAGED') throw error;
      damaged = true;
    }
  }
  if (!damaged) return undefined;
  const hint = 'Copy what you need from its `workspace` and `git` folders, delete it, and run `ai sandbox prune`.';
  throw new SandboxError('STATE_DAMAGED', `Both records of the sandbox in ${folder} are damaged.`, hint);
}

export function readRecord(name: string): SandboxRecord | undefined {
  return readRecordIn(sandboxFolder(name));
}

export function saveRecordIn(folder: string, record: SandboxRecord): void {
  for (const copy of COPIES) writeStored(join(folder, copy), record);
}

export function saveRecord(record: SandboxRecord): SandboxRecord {
  saveRecordIn(sandboxFolder(record.name), record);
  return record;
}

export interface Stored {
  folder: string;
  /** Absent in a folder that a killed command left, or where there is an `error`. */
  record?: SandboxRecord;
  error?: SandboxError;
}

/** Every folder of live or removed sandboxes. One damaged record does not hide the others. */
export function scanRecords(place: 'sandboxes' | 'trash'): Stored[] {
  return (unlessMissing(() => readdirSync(statePath(place))) ?? []).map((name) => {
    const folder = statePath(place, name);
    try {
      return { folder, record: readRecordIn(folder) };
    } catch (error) {
      if (error instanceof SandboxError) return { folder, error };
      throw error;
    }
  });
}

/** The sandboxes of one repository, or of all, oldest first. */
export function listRecords(repo?: Repository, stored: Stored[] = scanRecords('sandboxes')): SandboxRecord[] {
  return stored
    .flatMap(({ record }) => (record && (!repo || record.repo.commonDir === repo.commonDir) ? [record] : []))
    .sort((a, b) => Date.parse(a.createdAt) - Date.parse(b.createdAt));
}
