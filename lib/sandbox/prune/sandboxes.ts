import { basename } from 'node:path';
import { sandboxLock } from '../lifecycle/locked.ts';
import { finishRemoval } from '../lifecycle/remove.ts';
import { lostRecord, rollBack, wasUsed } from '../lifecycle/roll-back.ts';
import { listTrash, purge } from '../lifecycle/trash.ts';
import { type Stored, scanRecords, storedIn } from '../records/store.ts';
import { shellQuote } from '../shared/text.ts';
import { deleteFolder } from '../state/delete-folder.ts';
import { tryLock } from '../state/lock.ts';
import type { Pass } from './pass.ts';

async function pruneUnrecorded(pass: Pass, { folder, error = lostRecord(folder) }: Stored): Promise<void> {
  if (error) await pass.keep(folder, folder, `${error.message} ${error.hint}`);
  else await pass.drop('folder', folder, () => deleteFolder(folder), folder);
}

async function settle(pass: Pass, stored: Stored): Promise<void> {
  const { folder, record } = stored;
  if (!record) return pruneUnrecorded(pass, stored);
  const { branch, state } = record;
  if (state === 'removing') return pass.drop('interrupted-rm', branch, () => finishRemoval(record));
  if (state !== 'creating') return;
  if (!(await wasUsed(record))) return pass.drop('interrupted-create', branch, () => rollBack(record), folder);
  await pass.keep(branch, folder, `It may hold work. \`ai sandbox create ${shellQuote(branch)}\` finishes it.`);
}

/** Undoes or finishes what killed commands began. A sandbox whose lock is held has a command at work on it. */
export async function pruneInterrupted(pass: Pass): Promise<void> {
  for (const { folder, record } of scanRecords('sandboxes')) {
    if (record?.state === 'running' || record?.state === 'stopped') continue;
    const release = tryLock(sandboxLock(basename(folder)));
    if (release) await pass.attempt(() => settle(pass, storedIn(folder))).finally(release);
  }
}

export async function pruneTrash(pass: Pass): Promise<void> {
  for (const trashed of listTrash()) {
    const { folder, record, expired } = trashed;
    if (expired || pass.options.trash) await pass.drop('trash', record.branch, () => purge(trashed), folder);
    else await pass.keep(record.branch, folder, 'It can be restored. `ai sandbox prune --trash` deletes it.');
  }
  for (const stored of scanRecords('trash')) if (!stored.record) await pruneUnrecorded(pass, stored);
}
