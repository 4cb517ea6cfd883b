import type { Operation } from '../progress.ts';
import type { SandboxRecord } from '../records/record.ts';
import { readRecord } from '../records/store.ts';
import { SandboxError } from '../shared/errors.ts';
import { withLock } from '../state/lock.ts';
import { makeRoom } from '../state/reserve.ts';

export function sandboxLock(name: string): string {
  return `sandbox-${name}`;
}

/** Runs one lifecycle operation at a time on a sandbox, on its record as it is by then. */
export function withSandbox<T>(
  { name, branch }: SandboxRecord,
  operation: Operation,
  work: (record: SandboxRecord) => Promise<T>,
): Promise<T> {
  const locked = (): Promise<T> => {
    const record = readRecord(name);
    if (record) return work(record);
    throw new SandboxError(
      'SANDBOX_NOT_FOUND',
      `The sandbox of ${branch} has been removed.`,
      'Bring it back with `ai sandbox restore`.',
    );
  };
  makeRoom();
  return withLock(sandboxLock(name), locked, operation);
}
