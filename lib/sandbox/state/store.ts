import { readFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { writeAtomic } from '../shared/atomic-write.ts';
import { SandboxError, unlessMissing } from '../shared/errors.ts';
import { makePrivateFolder } from './home.ts';

/** The format of every stored record. */
const VERSION = 1;

/** Reads a record that `writeStored` wrote, or gives `undefined` where there is none. */
export function readStored<T extends object>(path: string): T | undefined {
  const text = unlessMissing(() => readFileSync(path, 'utf8'));
  if (text === undefined) return undefined;
  let stored: { version?: unknown } | null = null;
  try {
    stored = JSON.parse(text);
  } catch {
    // Reported below, as a record with no version.
  }
  if (typeof stored?.version !== 'number') {
    throw new SandboxError('STATE_DAMAGED', `${path} is damaged.`, 'Delete that file and run the command again.');
  }
  const { version, ...record } = stored;
  if (version > VERSION) {
    throw new SandboxError('STATE_TOO_NEW', `${path} was written by a newer agent-infra.`, 'Upgrade agent-infra.');
  }
  return record as T;
}

/** Reads a record that can be made again, so that a damaged one counts as missing. */
export function readCached<T extends object>(path: string): T | undefined {
  try {
    return readStored<T>(path);
  } catch (error) {
    if (error instanceof SandboxError) return undefined;
    throw error;
  }
}

export function writeStored(path: string, record: object, { durable = false }: { durable?: boolean } = {}): void {
  makePrivateFolder(dirname(path));
  writeAtomic(path, `${JSON.stringify({ ...record, version: VERSION }, null, 2)}\n`, { durable });
}
