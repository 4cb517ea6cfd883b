import { existsSync, realpathSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { checkoutOf } from '../git/branch.ts';
import type { Operation } from '../progress.ts';
import { nameForBranch, recordOfBranch, resolveTarget } from '../records/find.ts';
import { mainCheckout, type Place } from '../records/locate.ts';
import { branchRef, foldersOf, type SandboxRecord, sandboxFolder } from '../records/record.ts';
import { saveRecordIn } from '../records/store.ts';
import { SandboxError, unlessMissing } from '../shared/errors.ts';
import { Git } from '../shared/git.ts';
import { makePrivateFolder, statePath } from '../state/home.ts';
import { withLock } from '../state/lock.ts';
import { moveSharedFolders } from './follow-host.ts';
import { sandboxLock } from './locked.ts';
import { type Started, startStopped } from './start.ts';
import { listTrash, trashLock } from './trash.ts';

/** Its own branch, if that is as it was left. Otherwise the old files would look like a revert of what came since. */
async function freeBranch(place: Place, { repo, branch: own, removed }: SandboxRecord): Promise<string> {
  const git = new Git(repo.commonDir);
  for (let count = 0; ; count++) {
    const branch = count === 0 ? own : `${own}-restored${count > 1 ? `-${count}` : ''}`;
    const tip = await git.resolve(branchRef({ branch }));
    const unchanged = !tip || (count === 0 && tip === removed?.tip && !(await checkoutOf({ repo, branch })));
    if (unchanged && !(await recordOfBranch(place, branch))) return branch;
  }
}

/** A removed sandbox knows its repository, wherever that has moved, by the refs that it left there. */
async function followMove(place: Place): Promise<void> {
  const repo = await mainCheckout(place);
  for (const { folder, record } of listTrash()) {
    if (record.repo.commonDir === repo.commonDir && record.repo.root === repo.root) continue;
    if ((unlessMissing(() => realpathSync(record.repo.commonDir)) ?? repo.commonDir) !== repo.commonDir) continue;
    if (Object.keys(await new Git(repo.commonDir).refs(record.keptPrefix)).length === 0) continue;
    moveSharedFolders(record.repo, repo);
    saveRecordIn(folder, { ...record, repo });
  }
}

/** Brings back the latest removed sandbox of a branch or task, with all its files, and starts it. */
export async function restoreSandbox(place: Place, typed: string, operation: Operation = {}): Promise<Started> {
  await followMove(place);
  const trash = listTrash(place.repo).filter(({ folder }) => existsSync(join(folder, 'git')));
  const target = await resolveTarget(
    place,
    typed,
    trash.map(({ record }) => record),
  );
  const found = trash.find(({ record }) => record.branch === target.branch);
  if (!found) {
    const others = [...new Set(trash.map(({ record }) => record.branch))];
    const hint =
      others.length > 0 ? `These can be restored: ${others.join(', ')}.` : 'A removed sandbox is kept for 14 days.';
    throw new SandboxError('NOTHING_TO_RESTORE', `No removed sandbox of ${target.branch} is kept.`, hint);
  }
  const { repo, branch: before } = found.record;
  const branch = await freeBranch(place, found.record);
  const name = nameForBranch(repo, branch);
  const record: SandboxRecord = {
    ...found.record,
    name,
    branch,
    worktree: foldersOf({ name, repo }).workspace,
    state: 'stopped',
    changesAtStop: undefined,
    renamedFrom: undefined,
  };
  if (branch !== before) {
    operation.onProgress?.({
      type: 'notice',
      message: `${before} has moved or is in use, so the sandbox comes back as ${branch}.`,
    });
  }
  const move = async (): Promise<void> => {
    if (!existsSync(join(found.folder, 'git')) || existsSync(sandboxFolder(name))) {
      const message = `Another command has just restored, created or deleted the sandbox of ${branch}.`;
      throw new SandboxError('NOTHING_TO_RESTORE', message, 'Look at `ai sandbox ls`, then run this again.');
    }
    saveRecordIn(found.folder, record);
    makePrivateFolder(statePath('sandboxes'));
    renameSync(found.folder, sandboxFolder(name));
  };
  const locked = async (): Promise<Started> => {
    await withLock(trashLock(record), move, operation);
    return startStopped(record, operation);
  };
  return withLock(sandboxLock(name), locked, operation);
}
