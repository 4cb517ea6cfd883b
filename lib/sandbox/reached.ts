import type { Mount } from './backends/types.ts';
import type { Reached } from './base-handle.ts';
import type { BaseRecord, SandboxRecord } from './records/record.ts';
import { spellingsOf } from './shared/host-paths.ts';
import { INSIDE } from './shared/layout.ts';

type Place = Pick<Mount, 'target' | 'readOnly'>;

const writable = (target: string): Place => ({ target, readOnly: false });

export function commandTimeoutMs({ config }: BaseRecord): number | undefined {
  return config.policy.command_timeout && Math.ceil(config.policy.command_timeout * 1000);
}

/** A sandbox with these mounts, as commands and file calls see it. */
export function reachedOver(record: BaseRecord, cwd: string, mounts: Place[]): Reached {
  // On the host backend these are the user's own.
  const own =
    record.engine.backend === 'host'
      ? []
      : [writable(INSIDE.home), writable('/tmp'), { target: INSIDE.run, readOnly: true }];
  return {
    name: record.name,
    cwd,
    roots: [...mounts, ...own].map(({ target, readOnly }) => ({ path: target, writable: !readOnly })),
    commandTimeoutMs: commandTimeoutMs(record),
    readyTimeoutMs: Math.ceil(record.config.policy.ready_timeout * 1000),
  };
}

/** A branch's sandbox. */
export function reachedOf(record: SandboxRecord): Reached {
  const onHost = record.engine.backend === 'host';
  const cwd = onHost ? (spellingsOf(record.worktree).at(-1) as string) : INSIDE.workspace;
  return reachedOver(record, cwd, [
    ...[cwd, ...(onHost ? [] : [INSIDE.shareTasks, INSIDE.shareCommon, INSIDE.shareBranch])].map(writable),
    { target: `${cwd}/.git`, readOnly: true },
    ...record.config.policy.mounts.map(({ target, writable }) => ({ target, readOnly: !writable })),
  ]);
}
