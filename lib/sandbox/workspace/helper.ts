import { execInSandbox } from '../exec/collect.ts';
import type { Operation } from '../progress.ts';
import type { SandboxRecord } from '../records/record.ts';
import { SandboxError } from '../shared/errors.ts';
import { INSIDE, PLAIN_NODE_ENV } from '../shared/layout.ts';
import { HELPER_FILE } from './files.ts';
import type { Verbs } from './inside/main.ts';

export const TIME_LIMIT_MS = 60 * 60 * 1000;

/** Calls a verb of `inside/main.ts`. The answer is the sandbox's word, and not to be trusted. */
export async function callHelper<Verb extends keyof Verbs>(
  record: SandboxRecord,
  verb: Verb,
  input: Parameters<Verbs[Verb]>[0],
  { signal }: Operation,
): Promise<Partial<Awaited<ReturnType<Verbs[Verb]>>> | null> {
  const { stdout, stderr, exitCode } = await execInSandbox(record, {
    argv: ['node', `${INSIDE.control}/${HELPER_FILE}`, verb],
    env: PLAIN_NODE_ENV,
    bare: true,
    stdin: JSON.stringify(input ?? null),
    timeoutMs: TIME_LIMIT_MS,
    signal,
  });
  try {
    return JSON.parse(stdout);
  } catch {
    const message = `Files could not be copied in the sandbox: ${stderr.trim().slice(-500) || `exit code ${exitCode}`}`;
    throw new SandboxError('COPY_FAILED', message, 'Check that the disk has room.');
  }
}
