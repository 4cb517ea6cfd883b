import { tellBroker, workerOf } from '../broker/client.ts';
import { whenRunning } from '../exec/when-running.ts';
import type { Side } from '../git/sync/direction.ts';
import type { SyncStatus } from '../git/sync/status.ts';
import type { Operation } from '../progress.ts';
import type { SandboxRecord } from '../records/record.ts';

export interface SyncOptions extends Operation {
  /** Whose tip the branch takes, where both sides have moved it. The other tip is kept, and no file changes. */
  keep?: Side;
  /** Brings the work of another branch, or of a detached HEAD, onto the sandbox's own. */
  adopt?: boolean;
}

/** Syncs now, starting the sandbox if it has to. */
export function syncSandbox(
  record: SandboxRecord,
  { keep, adopt, ...operation }: SyncOptions = {},
): Promise<SyncStatus> {
  const work = async (): Promise<SyncStatus> => {
    if (adopt) await workerOf(record).call('git.adopt', { branch: record.branch });
    return tellBroker('sync', record, { keep });
  };
  return whenRunning(record, work, operation);
}
