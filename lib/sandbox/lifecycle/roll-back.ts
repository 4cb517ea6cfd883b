import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { callIfRunning } from '../broker/client.ts';
import { deleteBranch } from '../git/branch.ts';
import { unregisterWorktree } from '../git/worktree.ts';
import { type SandboxRecord, sandboxFolder } from '../records/record.ts';
import { SandboxError } from '../shared/errors.ts';
import { deleteFolder } from './delete-folder.ts';
import { halt } from './launch.ts';

/** Undoes a `create` that did not finish. Nobody has been given the sandbox yet, so it holds no work. */
export async function rollBack(record: SandboxRecord): Promise<void> {
  await halt(record, 'remove');
  await callIfRunning('release', { name: record.name, removed: true });
  await unregisterWorktree(record);
  if (record.start.newBranch) await deleteBranch(record, record.start.commit);
  // The record goes last, so that an interrupted rollback is taken up again.
  for (const part of ['workspace', 'git', 'home', '']) await deleteFolder(sandboxFolder(record.name, part));
}

/** Clears a sandbox's folder that has no record, unless it may hold work. */
export async function clearUnrecorded(folder: string): Promise<void> {
  if (['workspace', 'git', 'home'].some((part) => existsSync(join(folder, part)))) {
    const hint = 'Copy what you need from its `workspace` and `git` folders, delete it, and run `ai sandbox prune`.';
    throw new SandboxError('STATE_DAMAGED', `The sandbox in ${folder} has lost its record.`, hint);
  }
  await deleteFolder(folder);
}
