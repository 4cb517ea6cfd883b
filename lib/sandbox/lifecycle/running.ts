import { workerOf } from '../broker/client.ts';
import type { SandboxRecord } from '../records/record.ts';
import { codeOf, SandboxError } from '../shared/errors.ts';
import { shellQuote } from '../shared/text.ts';

const PING_TIMEOUT_MS = 8000;

export function requireWhole({ state, branch }: SandboxRecord): void {
  if (state !== 'creating' && state !== 'removing') return;
  const command = state === 'creating' ? 'create' : 'rm';
  const hint = `Run \`ai sandbox ${command} ${shellQuote(branch)}\` again.`;
  throw new SandboxError('SANDBOX_INCOMPLETE', `\`${command}\` of ${branch} was interrupted.`, hint);
}

/** Whether the sandbox's worker answers. Throws NO_ANSWER for one that runs and does not. */
export async function isRunning(record: SandboxRecord): Promise<boolean> {
  try {
    if (record.state === 'running') await workerOf(record).call('ping', {}, { timeoutMs: PING_TIMEOUT_MS });
    return record.state === 'running';
  } catch (error) {
    if (codeOf(error) === 'SANDBOX_NOT_RUNNING') return false;
    throw error;
  }
}
