import { tellBroker, workerOf } from '../broker/client.ts';
import type { CallOptions } from '../channel/calls.ts';
import type { SyncStatus } from '../git/sync/status.ts';
import type { Operation } from '../progress.ts';
import type { SandboxRecord } from '../records/record.ts';
import { saveRecord } from '../records/store.ts';
import { halt } from './halt.ts';
import { withSandbox } from './locked.ts';
import { isRunning, requireWhole } from './running.ts';

/** How long a sandbox gets to hand over its work before it is stopped all the same. */
export const PATIENCE = { timeoutMs: 15_000 };

/** After a longer sync, something may have been written meanwhile. */
const FRESH_MS = 200;

export interface InsideWork {
  sync: SyncStatus;
  changes: string[];
}

/** Syncs a running sandbox, and asks git inside what is uncommitted. */
export async function lookInside(
  record: SandboxRecord,
  syncPatience: CallOptions = PATIENCE,
  alsoAsk?: (record: SandboxRecord) => Promise<string[]>,
): Promise<InsideWork> {
  const ask = async (): Promise<string[]> => {
    const [said, more = []] = await Promise.all([
      workerOf(record).call('git.changes', {}, PATIENCE),
      alsoAsk?.(record),
    ]);
    const changes = Array.isArray(said) ? said.slice(0, 1000).map((path) => String(path).slice(0, 500)) : [];
    return [...new Set([...changes, ...more])].sort();
  };
  // Where both sides find nothing uncommitted, a sync cannot change that, so the first look need not wait for it.
  const [early, began] = [alsoAsk && ask().catch(() => undefined), Date.now()];
  const sync = await tellBroker<SyncStatus>('sync', record, {}, syncPatience);
  const isClean = Date.now() - began < FRESH_MS && (await early)?.length === 0;
  return { sync, changes: isClean ? [] : await ask() };
}

/** Ends the sandbox's processes, and then looks, so that nothing writes after the look. `earlier` serves if none ran. */
export async function quiesce(record: SandboxRecord, earlier?: InsideWork): Promise<InsideWork> {
  const anyRan = await workerOf(record).call('quiesce', {}, PATIENCE);
  return anyRan || !earlier ? lookInside(record) : earlier;
}

/** Stops a sandbox, even one that does not answer: its files stay, and the next start syncs them. */
export async function stopLocked(record: SandboxRecord, how: 'stop' | 'remove'): Promise<SandboxRecord> {
  const work = await isRunning(record)
    .then((running) => (running ? quiesce(record) : undefined))
    .catch(() => undefined);
  const changesAtStop = work && work.sync.state !== 'failed' ? work.changes : record.changesAtStop;
  await halt(record, how);
  return saveRecord({ ...record, state: 'stopped', changesAtStop });
}

export function stopSandbox(sandbox: SandboxRecord, operation: Operation = {}): Promise<SandboxRecord> {
  return withSandbox(sandbox, operation, async (record) => {
    requireWhole(record);
    const stopped = await stopLocked(record, 'stop');
    if (record.engine.remote && !stopped.changesAtStop) {
      const message = `The worktree of ${record.branch} may lack its latest files, which are on its volume. The next start brings them over.`;
      operation.onProgress?.({ type: 'notice', message });
    }
    return stopped;
  });
}
