import { execInSandbox } from '../exec/collect.ts';
import type { SandboxRecord } from '../records/record.ts';
import { helperCommand } from './helper.ts';
import { parseStatus } from './logs.ts';
import type { RunStatus } from './run-log.ts';

const MAX_LINE_CHARACTERS = 8192;

/**
 * Follows how a run stands, over the channel, until it is no longer under way. Gives its last status, which has no
 * exit code if it was cut short, or nothing if the sandbox knows of no such run.
 */
export async function followRun(
  record: SandboxRecord,
  id: string,
  { signal, onStatus }: { signal?: AbortSignal; onStatus(status: RunStatus): void },
): Promise<RunStatus | undefined> {
  let last: RunStatus | undefined;
  let held = '';
  const decoder = new TextDecoder();
  const onStdout = (chunk: Buffer): void => {
    const lines = (held + decoder.decode(chunk, { stream: true })).split('\n');
    held = (lines.pop() ?? '').slice(0, MAX_LINE_CHARACTERS);
    const status = lines.slice(-4).map(parseStatus).findLast(Boolean);
    if (status?.id !== id) return;
    last = status;
    onStatus(status);
  };
  // An agent that tidies up with `pkill node` ends the helper, and perhaps nothing else.
  for (let tries = 0; tries < 20; tries++) {
    const { exitCode } = await execInSandbox(record, {
      ...helperCommand('follow'),
      signal,
      onStdout,
      maxOutputBytes: 2,
    });
    if (exitCode === 0) break;
  }
  return last;
}
