import { tellBroker } from '../broker/client.ts';
import { whenRunning } from '../exec/when-running.ts';
import { readSyncRecord, type SyncStatus } from '../git/sync/status.ts';
import { PATIENCE } from '../lifecycle/stop.ts';
import type { Operation } from '../progress.ts';
import type { SandboxRecord } from '../records/record.ts';
import { codeOf, toSandboxError } from '../shared/errors.ts';

/** Brings the host's side up to date with a sandbox that runs, and starts none. A problem is a status. */
export async function freshen(record: SandboxRecord): Promise<SyncStatus> {
  try {
    if (record.state === 'running') return await tellBroker<SyncStatus>('sync', record, {}, PATIENCE);
  } catch (error) {
    const { message, hint } = toSandboxError(error);
    if (codeOf(error) !== 'SANDBOX_NOT_RUNNING') return { state: 'failed', message, hint };
  }
  return readSyncRecord(record).status;
}

/** As `freshen`, but starts a remote sandbox that ended with no last sync, since only its volume has the latest files. */
export function freshenFiles(record: SandboxRecord, { signal, onProgress }: Operation): Promise<SyncStatus> {
  if (!record.engine.remote || record.changesAtStop) return freshen(record);
  const sync = (): Promise<SyncStatus> => tellBroker('sync', record, {}, PATIENCE);
  return whenRunning(record, sync, { signal, onProgress }).catch((error) => {
    signal?.throwIfAborted();
    const { message, hint } = toSandboxError(error);
    return { state: 'failed', message, hint };
  });
}
