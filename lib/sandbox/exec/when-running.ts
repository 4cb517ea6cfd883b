import type { Operation } from '../progress.ts';
import type { SandboxRecord } from '../records/record.ts';
import { codeOf } from '../shared/errors.ts';

/** Does something that needs the sandbox to run, starting it first only where it turns out not to. */
export async function whenRunning<T>(
  record: SandboxRecord,
  work: (running: SandboxRecord) => Promise<T>,
  operation: Operation = {},
): Promise<T> {
  try {
    if (record.state === 'running') return await work(record);
  } catch (error) {
    if (codeOf(error) !== 'SANDBOX_NOT_RUNNING') throw error;
  }
  const { startSandbox } = await import('../lifecycle/start.ts');
  // A start applies today's settings, so it gives a new record.
  return work((await startSandbox(record, operation)).record);
}
