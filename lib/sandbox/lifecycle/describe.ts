import type { Activity } from '../activity/activity.ts';
import type { BackendName } from '../backends/types.ts';
import type { Counts } from '../git/counts.ts';
import type { SyncStatus } from '../git/sync/status.ts';
import type { Forward } from '../ports/forwards.ts';
import { foldersOf, type SandboxRecord } from '../records/record.ts';
import { type Conflict, conflictWarnings } from '../review/conflicts.ts';

type SandboxState = 'running' | 'stopped' | 'creating' | 'removing' | 'interrupted' | 'engine-down';

export interface SandboxInfo {
  branch: string;
  taskId?: string;
  state: SandboxState;
  backend: BackendName;
  /** The main checkout, or a bare repository's own folder. */
  repository: string;
  worktree: string;
  /** The host's folders for /share/common and /share/branch. */
  share: { common: string; branch: string };
  createdAt: string;
  sync: SyncStatus['state'];
  /** Commits ahead of the base, and uncommitted files. `null` where they were not counted. */
  ahead: number | null;
  changed: number | null;
  nestedRepositories: string[];
  /** Where its commits would conflict with its base or another sandbox. */
  conflicts: Conflict[];
  ports: Forward[];
  /** What its latest agent is doing. `null` where none has run. */
  agent: Activity | null;
  /** What needs the user, each with its next step. */
  warnings: string[];
}

export interface Observed {
  state: SandboxState;
  sync?: SyncStatus;
  counts?: Counts;
  ports?: Forward[];
  agent?: Activity;
  warnings?: string[];
}

export function describe(
  record: SandboxRecord,
  { state, sync, counts, ports = [], agent, warnings = [] }: Observed,
  conflicts: Conflict[] = [],
): SandboxInfo {
  const { branch, taskId, repo, worktree, createdAt } = record;
  const folders = foldersOf(record);
  const nested = counts?.nestedRepositories ?? [];
  return {
    branch,
    taskId,
    state,
    backend: record.engine.backend,
    repository: repo.root ?? repo.commonDir,
    worktree,
    share: { common: folders.shareCommon, branch: folders.shareBranch },
    createdAt,
    sync: sync?.state ?? 'synced',
    ahead: counts?.ahead ?? null,
    changed: counts?.changed ?? null,
    nestedRepositories: nested,
    ports,
    conflicts,
    agent: agent ?? null,
    warnings: [
      ...(sync?.message ? [`${sync.message} ${sync.hint}`] : []),
      ...nested.map(
        (path) => `${path} is a nested repository with the sandbox's settings. Do not run git in it on the host.`,
      ),
      ...conflictWarnings(conflicts),
      ...warnings,
    ],
  };
}
