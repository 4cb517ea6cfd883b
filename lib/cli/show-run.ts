import { readAgentLog } from '../sandbox/agents/logs.ts';
import type { SandboxRecord } from '../sandbox/records/record.ts';
import { printNotice } from './output.ts';

/** Prints a sandbox's latest headless run and how it stands, and gives the exit code to pass on. */
export async function showRun(record: SandboxRecord, { follow }: { follow?: boolean }): Promise<number> {
  // With no reader left, as after `| head`, there is nothing to follow for.
  process.stdout.once('error', () => process.exit(141));
  const { tool, state, exitCode } = await readAgentLog(record, {
    follow,
    onOutput: (text, stream) => process[stream].write(text),
    onProgress: ({ message }) => printNotice(message),
  });
  if (state === 'running') printNotice(`${tool} is still at work. Add -f to follow it.`);
  else if (state === 'interrupted') printNotice(`${tool} was cut short: its sandbox stopped, or it was killed.`);
  else if (exitCode !== 0) printNotice(`${tool} exited with ${exitCode}.`);
  return exitCode ?? 125;
}
