import { basename } from 'node:path';
import { pointerInode, repairPointer } from '../git/worktree.ts';
import type { BaseRecord, SandboxRecord } from '../records/record.ts';
import { FolderWatch } from '../shared/watch.ts';
import type { Link } from './link.ts';
import { startAgain, stopAtOnce } from './restart.ts';

/**
 * Replacing the worktree's `.git` file on the host detaches the mount that hides it, and the agent could then point
 * the user's git anywhere. So the sandbox is stopped at once, the file is repaired, and the sandbox starts again.
 */
export function watchPointer(link: Link<BaseRecord>, record: SandboxRecord): FolderWatch {
  let tripped = false;
  const check = async (): Promise<void> => {
    if (tripped || pointerInode(record) === record.pointerInode) return;
    tripped = true;
    const beside = import('../folders/end.ts').then(({ endThoseBeside }) => endThoseBeside(record));
    await Promise.all([stopAtOnce(link), beside]);
    // A worktree that is being deleted is left to the next command.
    if (pointerInode(record) === undefined) return;
    repairPointer(record);
    startAgain(link, record);
  };
  void check();
  return new FolderWatch((path) => basename(path) === '.git' && check()).add(record.worktree);
}
