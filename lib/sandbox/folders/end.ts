import { rmSync } from 'node:fs';
import { backendOf } from '../backends/index.ts';
import { callIfRunning } from '../broker/client.ts';
import { sandboxLock } from '../lifecycle/locked.ts';
import type { Operation } from '../progress.ts';
import { instanceOf, sandboxFolder } from '../records/record.ts';
import { deleteFolder } from '../state/delete-folder.ts';
import { withLock } from '../state/lock.ts';
import { lowerGuard } from './guard.ts';
import { type FolderRecord, folderRecords, readFolderRecord } from './record.ts';

/** Removes a sandbox without git, and none of the folders that it was given. It can be repeated, and is not aborted. */
export function endFolderSandbox(name: string, { onProgress }: Operation = {}): Promise<void> {
  return withLock(sandboxLock(name), async () => {
    const record = readFolderRecord(name);
    if (record) {
      await Promise.all([
        // A broker that fails must not keep the instance running.
        callIfRunning('release', { name, removed: true }).catch(() => {}),
        backendOf(record.engine).remove(record.engine, instanceOf(record)),
      ]);
      await lowerGuard(record, { onProgress });
    }
    try {
      // Quicker than a process, for what is mostly a dozen files.
      rmSync(sandboxFolder(name), { recursive: true, force: true });
    } catch {
      await deleteFolder(sandboxFolder(name));
    }
  });
}

/** Ends it for its owner, who may go on to read the branch that it committed to. */
export async function endOwned({ name, beside }: FolderRecord, operation?: Operation): Promise<void> {
  await endFolderSandbox(name, operation);
  if (beside) await callIfRunning('settle', { name: beside });
}

/** Ends those that use the worktree of a branch's sandbox. */
export async function endThoseBeside({ name }: { name: string }): Promise<void> {
  const beside = folderRecords().filter((record) => record.beside === name);
  await Promise.all(beside.map((record) => endFolderSandbox(record.name)));
}
