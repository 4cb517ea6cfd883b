import type { Reached } from './base-handle.ts';
import type { SandboxRecord } from './records/record.ts';
import { INSIDE } from './shared/layout.ts';

/** A branch's sandbox, as commands and file calls see it. */
export function reachedOf({ name }: SandboxRecord): Reached {
  const writable = [INSIDE.workspace, INSIDE.home, INSIDE.shareTasks, INSIDE.shareCommon, INSIDE.shareBranch, '/tmp'];
  const readOnly = [`${INSIDE.workspace}/.git`, INSIDE.run];
  return {
    name,
    cwd: INSIDE.workspace,
    roots: [...writable, ...readOnly].map((path) => ({ path, writable: writable.includes(path) })),
  };
}
