import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { callIfRunning } from '../broker/client.ts';
import { discard } from '../features.ts';
import { deleteBranch } from '../git/branch.ts';
import { changedPaths } from '../git/changes.ts';
import { readSyncRecord } from '../git/sync/status.ts';
import { unregisterWorktree } from '../git/worktree.ts';
import { foldersOf, type SandboxRecord, sandboxFolder } from '../records/record.ts';
import { saveRecord } from '../records/store.ts';
import { SandboxError } from '../shared/errors.ts';
import { deleteFolder } from '../state/delete-folder.ts';
import { type LeaveInstance, removeInstance } from './halt.ts';
import { writeCheckName } from './verify.ts';

/** Undoes a `create` that did not finish. Nobody has been given the sandbox yet, so it holds no work. */
export async function rollBack(record: SandboxRecord, leave?: LeaveInstance): Promise<void> {
  await removeInstance(record, leave);
  // From here on `wasUsed` says no, whatever a half-deleted worktree looks like.
  await deleteFolder(sandboxFolder(record.name, 'git'));
  await callIfRunning('release', { name: record.name, removed: true });
  await discard(record);
  await unregisterWorktree(record);
  if (record.start.newBranch) await deleteBranch(record, record.start.commit);
  // The record goes last, so that an interrupted rollback is taken up again.
  for (const part of ['workspace', 'home', '']) await deleteFolder(sandboxFolder(record.name, part));
}

/**
 * Whether a sandbox that is on record as `creating` may hold work all the same: someone has edited its worktree, or a
 * power cut has undone the last write of its record.
 */
export async function wasUsed(record: SandboxRecord): Promise<boolean> {
  const { git } = foldersOf(record);
  // The index inside is written once the checkout is whole.
  if (!existsSync(join(git, 'index'))) return false;
  if (readSyncRecord(record).agreed) return true;
  const changes = await changedPaths(record).catch(() => undefined);
  return !changes || changes.some((path) => path !== writeCheckName(record));
}

/** Rolls back an interrupted `create`, unless it was used. Then it gives the record of a stopped sandbox. */
export async function settleCreate(record: SandboxRecord, leave?: LeaveInstance): Promise<SandboxRecord | undefined> {
  if (await wasUsed(record)) return saveRecord({ ...record, state: 'stopped' });
  await rollBack(record, leave);
  return undefined;
}

/** The error for a folder that has no record and may hold work. */
export function lostRecord(folder: string): SandboxError | undefined {
  if (!['workspace', 'git', 'home'].some((part) => existsSync(join(folder, part)))) return undefined;
  const hint = 'Copy what you need from its `workspace` and `git` folders, delete it, and run `ai sandbox prune`.';
  return new SandboxError('STATE_DAMAGED', `The sandbox in ${folder} has lost its record.`, hint);
}
