import { promises, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { codeOf, SandboxError, unlessMissing } from '../shared/errors.ts';
import { statePath } from '../state/home.ts';
import { readStored, writeStored } from '../state/store.ts';
import { type BaseRecord, type Repository, type SandboxRecord, sandboxFolder } from './record.ts';

/** The record is all that ties a folder of work to its repository, so there are two copies. */
const MAIN = 'record.json';
const SPARE = 'record.copy.json';

function readRecordIn(folder: string): SandboxRecord | undefined {
  let damaged = false;
  for (const copy of [MAIN, SPARE]) {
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

export function readRecord<R extends BaseRecord = SandboxRecord>(name: string): R | undefined {
  return readRecordIn(sandboxFolder(name)) as R | undefined;
}

/**
 * A power cut can empty a file that was just replaced, so one copy is on the disk before the other is touched. `create`
 * does not wait for that: a new sandbox holds no work, and the broker flushes the record of a running one.
 */
export function saveRecordIn(folder: string, record: BaseRecord): void {
  const durable = record.state === 'stopped' || record.state === 'removing';
  writeStored(join(folder, SPARE), record, { durable });
  writeStored(join(folder, MAIN), record);
}

export async function flushRecord(name: string): Promise<void> {
  for (const path of [SPARE, MAIN, '']) {
    const file = await promises.open(sandboxFolder(name, path));
    await file.sync().finally(() => file.close());
  }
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

export function storedIn(folder: string): Stored {
  try {
    return { folder, record: readRecordIn(folder) };
  } catch (error) {
    if (error instanceof SandboxError) return { folder, error };
    throw error;
  }
}

/** Every folder of live or removed sandboxes. One damaged record does not hide the others. */
export function scanRecords(place: 'sandboxes' | 'trash'): Stored[] {
  const entries = unlessMissing(() => readdirSync(statePath(place), { withFileTypes: true })) ?? [];
  return entries.filter((entry) => !entry.isFile()).map(({ name }) => storedIn(statePath(place, name)));
}

/** The sandboxes of one repository, or of all, oldest first. */
export function listRecords(repo?: Repository, stored: Stored[] = scanRecords('sandboxes')): SandboxRecord[] {
  return stored
    .flatMap(({ record }) => (record && (!repo || record.repo.commonDir === repo.commonDir) ? [record] : []))
    .sort((a, b) => Date.parse(a.createdAt) - Date.parse(b.createdAt));
}
