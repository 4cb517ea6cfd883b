import { SandboxError } from '../shared/errors.ts';
import { shellQuote } from '../shared/text.ts';
import type { SandboxRecord } from './record.ts';
import { readRecord } from './store.ts';

/** A sandbox's record as it is now, for a caller whose copy may be old. Throws unless the sandbox is whole. */
export function currentRecord({ name, id, branch }: SandboxRecord): SandboxRecord {
  const record = readRecord(name);
  if (record?.id !== id) {
    const hint = `Bring it back with \`ai sandbox restore ${shellQuote(branch)}\`.`;
    throw new SandboxError('SANDBOX_NOT_FOUND', `The sandbox of ${branch} has been removed.`, hint);
  }
  if (record.state === 'running' || record.state === 'stopped') return record;
  throw new SandboxError(
    'SANDBOX_INCOMPLETE',
    `The sandbox of ${branch} is being made or removed.`,
    'See `ai sandbox ls`.',
  );
}
