import { execInSandbox } from '../exec/collect.ts';
import type { Operation } from '../progress.ts';
import type { SandboxRecord } from '../records/record.ts';
import { SandboxError } from '../shared/errors.ts';
import { INSIDE } from '../shared/layout.ts';

export const HELPER_FILE = 'agent-helper.cjs';
const TIMEOUT_MS = 120_000;

export function helperArgv(verb: string): string[] {
  return ['node', `${INSIDE.control}/${HELPER_FILE}`, verb];
}

/** Calls a verb of `inside/main.ts` in a running sandbox. The answer is the sandbox's word, and not to be trusted. */
export async function callHelper(
  record: SandboxRecord,
  verb: 'seed' | 'start' | 'stop' | 'running',
  input: unknown = null,
  { signal, env }: Operation & { env?: Record<string, string> } = {},
): Promise<unknown> {
  const argv = helperArgv(verb);
  const request = { argv, env, signal, stdin: JSON.stringify(input), timeoutMs: TIMEOUT_MS, maxOutputBytes: 2 ** 16 };
  const { stdout, stderr, exitCode } = await execInSandbox(record, request);
  try {
    return JSON.parse(stdout);
  } catch {
    const message = `The agent helper's \`${verb}\` failed in the sandbox: ${stderr.trim() || `exit code ${exitCode}`}`;
    throw new SandboxError('AGENT_HELPER_FAILED', message, 'Check that its home folder can be written and has room.');
  }
}
