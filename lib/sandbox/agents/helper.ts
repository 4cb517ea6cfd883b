import type { ProcessRequest } from '../channel/process-link.ts';
import { execInSandbox } from '../exec/collect.ts';
import type { Operation } from '../progress.ts';
import type { SandboxRecord } from '../records/record.ts';
import { SandboxError } from '../shared/errors.ts';
import { INSIDE, PLAIN_NODE_ENV } from '../shared/layout.ts';

export const HELPER_FILE = 'agent-helper.cjs';
const TIMEOUT_MS = 120_000;

/** Only `start` keeps the project's options for Node, since the agent inherits them. */
export function helperCommand(verb: string, env?: Record<string, string>): Pick<ProcessRequest, 'argv' | 'env'> {
  return { argv: ['node', `${INSIDE.control}/${HELPER_FILE}`, verb], env: verb === 'start' ? env : PLAIN_NODE_ENV };
}

/** Calls a verb of `inside/main.ts` in a running sandbox. The answer is the sandbox's word, and not to be trusted. */
export async function callHelper(
  record: SandboxRecord,
  verb: 'seed' | 'start' | 'stop' | 'running',
  input: unknown = null,
  { signal, env }: Operation & { env?: Record<string, string> } = {},
): Promise<unknown> {
  const request = {
    ...helperCommand(verb, env),
    signal,
    stdin: JSON.stringify(input),
    timeoutMs: TIMEOUT_MS,
    maxOutputBytes: 2 ** 16,
  };
  const { stdout, stderr, exitCode } = await execInSandbox(record, request);
  try {
    return JSON.parse(stdout);
  } catch {
    const message = `The agent helper's \`${verb}\` failed in the sandbox: ${stderr.trim() || `exit code ${exitCode}`}`;
    throw new SandboxError('AGENT_HELPER_FAILED', message, 'Check that its home folder can be written and has room.');
  }
}
