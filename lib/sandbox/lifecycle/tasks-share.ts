import { lstatSync, mkdirSync, realpathSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { TASKS_FOLDER } from '../records/find.ts';
import type { SandboxRecord } from '../records/record.ts';
import { unlessMissing } from '../shared/errors.ts';
import { INSIDE } from '../shared/layout.ts';

/** The main checkout's task folder. One behind a symlink, which a merged branch could add, is not shared. */
export function tasksFolder({ repo }: Pick<SandboxRecord, 'repo'>): string | undefined {
  return unlessMissing(() => {
    const path = repo.root && join(realpathSync(repo.root), TASKS_FOLDER);
    return path && realpathSync(path) === path && lstatSync(path).isDirectory() ? path : undefined;
  });
}

/** Links the tasks at their usual place in the worktree, unless the branch has files there. Only while no agent runs. */
export function linkTasks(record: SandboxRecord): void {
  if (!tasksFolder(record)) return;
  const link = join(record.worktree, TASKS_FOLDER);
  const parent = lstatSync(dirname(link), { throwIfNoEntry: false });
  if (!parent) mkdirSync(dirname(link));
  else if (!parent.isDirectory() || lstatSync(link, { throwIfNoEntry: false })) return;
  symlinkSync(INSIDE.shareTasks, link);
}
