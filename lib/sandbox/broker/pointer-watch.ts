import { spawn } from 'node:child_process';
import { basename } from 'node:path';
import { backendOf } from '../backends/index.ts';
import { pointerInode, repairPointer } from '../git/worktree.ts';
import { packageFile } from '../package-files.ts';
import { type BaseRecord, instanceOf, type SandboxRecord } from '../records/record.ts';
import { FolderWatch } from '../shared/watch.ts';
import { statePath } from '../state/home.ts';
import type { Link } from './link.ts';

/**
 * Replacing the worktree's `.git` file on the host detaches the mount that hides it, and the agent could then point
 * the user's git anywhere. So the sandbox is stopped at once, the file is repaired, and the sandbox starts again.
 */
export function watchPointer(link: Link<BaseRecord>, record: SandboxRecord): FolderWatch {
  let tripped = false;
  const check = async (): Promise<void> => {
    if (tripped || pointerInode(record) === record.pointerInode) return;
    tripped = true;
    await backendOf(record.engine).stop(record.engine, instanceOf(record));
    await link.close();
    // A worktree that is being deleted is left to the next command.
    if (pointerInode(record) === undefined) return;
    repairPointer(record);
    const args = [packageFile('bin/ai.js'), 'sandbox', 'start', '--', record.branch];
    const env = { ...link.hostEnv, AGENT_INFRA_HOME: statePath() };
    spawn(process.execPath, args, { cwd: record.worktree, env, stdio: ['ignore', 'ignore', 'inherit'] }).on(
      'error',
      console.error,
    );
  };
  void check();
  return new FolderWatch((path) => basename(path) === '.git' && check()).add(record.worktree);
}
