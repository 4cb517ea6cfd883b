import { renameSync, unlinkSync } from 'node:fs';
import { basename, join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import type { Plan } from '../backends/types.ts';
import { pointerInode, redirectPointer } from '../git/worktree.ts';
import { type SandboxRecord, sandboxFolder } from '../records/record.ts';
import { saveRecordIn } from '../records/store.ts';
import { unlessMissing } from '../shared/errors.ts';
import { makePrivateFolder, statePath } from '../state/home.ts';
import {
  hasPlan,
  inodesOf,
  isReady,
  type Likeness,
  READY_FILE,
  type Spare,
  spareFolders,
  spareIn,
  spareKey,
  usesSpare,
} from './spare.ts';

/** A spare that is ready for a sandbox like this one. */
export function findSpare(likeness: Likeness): Spare | undefined {
  const folders = usesSpare(likeness) ? spareFolders() : [];
  const key = spareKey(likeness);
  for (const folder of folders) {
    // Another `create` may take it between the two looks.
    const spare = basename(folder).startsWith(key) && isReady(folder) && spareIn(folder);
    if (spare) return spare;
  }
  return undefined;
}

/** Makes the spare's folder that of a new sandbox, and names its instance in the record. */
export function takeSpare(spare: Spare | undefined, record: SandboxRecord): Spare | undefined {
  if (!spare) return undefined;
  const { folder } = spare.plan;
  makePrivateFolder(statePath('sandboxes'));
  // Another `create` may take it first, or it may expire.
  const taken = unlessMissing(() => {
    unlinkSync(join(folder, READY_FILE));
    saveRecordIn(folder, { ...record, instance: spare.plan.name });
    renameSync(folder, sandboxFolder(record.name));
    return true;
  });
  if (!taken) return takeSpare(findSpare(record), record);
  record.instance = spare.plan.name;
  redirectPointer({ ...record, pointerInode: pointerInode(record) });
  return spare;
}

/** Whether the spare is what starting this plan would give. */
export function fits(spare: Spare, plan: Plan): boolean {
  return hasPlan(spare, plan) && isDeepStrictEqual(inodesOf(plan), spare.inodes);
}
