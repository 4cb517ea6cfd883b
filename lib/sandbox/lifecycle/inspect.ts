import type { SandboxRecord } from '../records/record.ts';
import { SandboxError, toSandboxError } from '../shared/errors.ts';
import type { RemoveOptions } from './remove.ts';
import { isRunning } from './running.ts';
import { type InsideWork, lookInside, PATIENCE, quiesce } from './stop.ts';
import { hostChanges, uncommitted, unfinishedWork, workAtStop } from './unfinished.ts';

/** Time for a large commit to reach the host. With --force it goes to the trash with the sandbox instead. */
const SYNC_PATIENCE = { timeoutMs: 300_000 };

async function look(
  found: SandboxRecord,
  options: RemoveOptions,
  judge: (work: InsideWork, changes: string[]) => void,
): Promise<void> {
  let record = found;
  if (!(await isRunning(record))) {
    const known = workAtStop(record);
    if (known) return judge(known, await uncommitted(record, known));
    // It did not stop in good order, and only git inside may read its git directory.
    ({ record } = await (await import('./start.ts')).startStopped(record, options));
  }
  const first = await lookInside(record, options.force ? PATIENCE : SYNC_PATIENCE, hostChanges);
  judge(first, first.changes);
  const last = options.dryRun ? first : await quiesce(record, first);
  if (last !== first) judge(last, await uncommitted(record, last));
}

/**
 * Looks afresh at what a sandbox holds before it is removed, and refuses unless forced. A refusal of the first look
 * disturbs nothing that runs. `sure` is false where it was forced past a sandbox that could not be checked.
 */
export async function inspect(
  record: SandboxRecord,
  options: RemoveOptions,
): Promise<{ changes: string[]; sure: boolean }> {
  let changes: string[] = [];
  try {
    await look(record, options, (work, paths) => {
      changes = paths;
      const error = unfinishedWork(record, work, changes);
      if (error && !options.force) throw error;
    });
    return { changes, sure: true };
  } catch (cause) {
    const { code, message, hint } = toSandboxError(cause);
    if (code === 'ABORTED' || code === 'UNCOMMITTED_WORK' || code === 'UNSYNCED_WORK') throw cause;
    if (options.force) return { changes, sure: false };
    throw new SandboxError(
      code,
      `${record.branch} cannot be checked for unfinished work. ${message}`,
      `${hint} Or remove it with --force: \`restore\` then brings it back for 14 days.`,
    );
  }
}
