import type { Operation } from '../progress.ts';
import type { SandboxRecord } from '../records/record.ts';
import { codeOf } from '../shared/errors.ts';

/** Does something that needs the sandbox to run, starting it first only where it turns out not to. */
export async function whenRunning<T>(
  record: SandboxRecord,
  work: () => Promise<T>,
  operation: Operation = {},
): Promise<T> {
  try {
    if (record.state === 'running') return await work();
  } catch (error) {
    if (codeOf(error) !== 'SANDBOX_NOT_RUNNING') throw error;
  }
  const { startSandbox } = await import('../lifecycle/start.ts');
  await startSandbox(record, operation);
  return work();
}
