import { type BaseRecord, FOLDER_PREFIX } from '../records/record.ts';
import { readRecord } from '../records/store.ts';
import { codeOf, namesIn } from '../shared/errors.ts';
import { statePath } from '../state/home.ts';
import { livePid, processId } from '../state/process-id.ts';
import type { Loose } from './acted-on.ts';

/** What keeps a sandbox from planting something in a folder that git or we would later act on. */
interface Guard {
  folder: string;
  /** The identities of the git directories that were there at the start. */
  known: string[];
  /** Empty folders that hold a name against the sandbox, and go with the last one that needs them. */
  placeholders: string[];
  loose: Loose[];
}

/** A sandbox with no branch of its own. It lasts no longer than the process that made it. */
export interface FolderRecord extends BaseRecord {
  /** The branch's sandbox whose worktree it uses. */
  beside?: string;
  guard?: Guard;
}

/** The name holds the owner, so that even a sandbox whose record was never written is known to be abandoned. */
export function newFolderName(): { name: string; id: string } {
  const id = Math.random().toString(16).slice(2, 10);
  return { name: `${FOLDER_PREFIX}${processId()}_${id}`, id };
}

export function isOrphan(name: string): boolean {
  return !livePid(name.split('_')[1] ?? '');
}

export function folderNames(): string[] {
  return namesIn(statePath('folders')).filter((name) => name.startsWith(FOLDER_PREFIX));
}

/** Only a power cut damages one, and its owner has then ended. */
export function readFolderRecord(name: string): FolderRecord | undefined {
  try {
    return readRecord<FolderRecord>(name);
  } catch (error) {
    if (codeOf(error) === 'STATE_DAMAGED') return undefined;
    throw error;
  }
}

export function folderRecords(): FolderRecord[] {
  return folderNames().flatMap((name) => readFolderRecord(name) ?? []);
}
