import { backendOf } from '../backends/index.ts';
import { callIfRunning } from '../broker/client.ts';
import { folderNames } from '../folders/record.ts';
import { instanceOf, type SandboxRecord } from '../records/record.ts';
import { hasServices } from '../services/names.ts';
import { allSettled } from '../shared/concurrency.ts';
import { codeOf, type SandboxError } from '../shared/errors.ts';

/** Its services, and the sandboxes of other profiles on its worktree. Not features, so that `rm` need load none. */
function endDependents(record: SandboxRecord): Promise<unknown> {
  return allSettled([
    hasServices(record.config) && import('../services/container.ts').then((module) => module.removeServices(record)),
    folderNames().length > 0 && import('../folders/end.ts').then((module) => module.endThoseBeside(record)),
  ]);
}

/** Ends the sandbox's processes at once. With `remove`, the engine forgets the instance too. */
export async function halt(record: SandboxRecord, how: 'stop' | 'remove'): Promise<void> {
  await allSettled([
    callIfRunning('release', { name: record.name }),
    endDependents(record).then(() => backendOf(record.engine)[how](record.engine, instanceOf(record))),
  ]);
}

/** Hears that an engine does not answer. The removal then goes on, and leaves the instance to `prune`. */
export type LeaveInstance = (cause: SandboxError) => void;

export async function removeInstance(record: SandboxRecord, leave?: LeaveInstance): Promise<void> {
  try {
    await halt(record, 'remove');
  } catch (error) {
    if (!leave || !['ENGINE_DOWN', 'COMMAND_MISSING'].includes(codeOf(error) ?? '')) throw error;
    leave(error as SandboxError);
  }
}
