import type { Reached } from '../sandbox/base-handle.ts';
import { whenRunning } from '../sandbox/exec/when-running.ts';
import type { Operation } from '../sandbox/progress.ts';
import { reachedOf } from '../sandbox/reached.ts';
import type { Access } from './access.ts';

/** Does work in a sandbox that the model may use, starting it if it is stopped. */
export async function inside<T>(
  access: Access,
  name: string,
  operation: Operation,
  work: (sandbox: Reached) => Promise<T>,
): Promise<T> {
  const record = await access.find(name);
  return whenRunning(record, (running) => work(reachedOf(running)), operation);
}
