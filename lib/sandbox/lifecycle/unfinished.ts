import { existsSync } from 'node:fs';
import { changedPaths } from '../git/changes.ts';
import { readSyncRecord } from '../git/sync/status.ts';
import { isRegistered } from '../git/worktree.ts';
import type { SandboxRecord } from '../records/record.ts';
import { SandboxError } from '../shared/errors.ts';
import { plural, shellQuote, someOf } from '../shared/text.ts';
import type { InsideWork } from './stop.ts';

/** What the sandbox said when it was last stopped in good order. */
export function workAtStop(record: SandboxRecord): InsideWork | undefined {
  return record.changesAtStop && { sync: readSyncRecord(record).status, changes: record.changesAtStop };
}

/** The host's own look at what is uncommitted, which does not depend on the sandbox's word. */
export async function hostChanges(record: SandboxRecord): Promise<string[]> {
  return isRegistered(record) && existsSync(record.worktree) ? changedPaths(record) : [];
}

export async function uncommitted(record: SandboxRecord, inside: InsideWork): Promise<string[]> {
  return [...new Set([...(await hostChanges(record)), ...inside.changes])].sort();
}

/** The error for a sandbox that holds work which is not on its branch. */
export function unfinishedWork(
  { branch }: SandboxRecord,
  { sync }: InsideWork,
  changes: string[],
): SandboxError | undefined {
  const force = `\`ai sandbox rm ${shellQuote(branch)} --force\` removes it anyway, and \`restore\` brings it back for 14 days.`;
  if (sync.state !== 'synced' && sync.state !== 'branch-missing') {
    return new SandboxError('UNSYNCED_WORK', `${branch} is not in sync. ${sync.message}`, `${sync.hint} Or ${force}`);
  }
  if (changes.length === 0) return undefined;
  const message = `${branch} has ${plural(changes.length, 'uncommitted file')}: ${someOf(changes)}.`;
  return new SandboxError('UNCOMMITTED_WORK', message, `Commit the work first. Or ${force}`);
}
