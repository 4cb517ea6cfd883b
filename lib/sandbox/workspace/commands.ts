import { appendFileSync, rmSync } from 'node:fs';
import { StringDecoder } from 'node:string_decoder';
import { stripVTControlCharacters } from 'node:util';
import { execInSandbox } from '../exec/collect.ts';
import type { Operation } from '../progress.ts';
import type { SandboxRecord } from '../records/record.ts';
import { codeOf, SandboxError } from '../shared/errors.ts';
import { plainOutput, records, shellQuote } from '../shared/text.ts';
import { programOf } from './detect.ts';
import { logFile } from './files.ts';
import { callHelper, TIME_LIMIT_MS } from './helper.ts';

const MAX_LOG_BYTES = 1024 * 1024;
const MAX_LINE = 500;
const SHOWN_LINES = 20;

/** Reports each line of an output. */
function reporter({ onProgress }: Operation): (chunk: Buffer) => void {
  const decoder = new StringDecoder();
  let rest = '';
  return (chunk) => {
    const lines = (rest + decoder.write(chunk)).split(/[\r\n]/).map((line) => line.slice(0, MAX_LINE));
    rest = lines.pop() ?? '';
    for (const line of lines.filter(Boolean)) onProgress?.({ type: 'log', message: stripVTControlCharacters(line) });
  };
}

/** `bare` commands get no variable of `[env]`, and so their output may be kept. */
async function runCommand(record: SandboxRecord, command: string, bare: boolean, operation: Operation): Promise<void> {
  const title = `\`${command.split('\n')[0]}\``;
  operation.onProgress?.({ type: 'step', message: `Running ${title}` });
  const offline = record.config.network.mode === 'none';
  const { exitCode, timedOut, stdout } = await execInSandbox(record, {
    argv: ['sh', '-ec', `exec 2>&1\n${command}`],
    // Otherwise pnpm and npm try again for minutes.
    env: offline ? { npm_config_fetch_retries: '0' } : {},
    bare,
    timeoutMs: TIME_LIMIT_MS,
    maxOutputBytes: MAX_LOG_BYTES,
    signal: operation.signal,
    onStdout: reporter(operation),
  });
  const output = plainOutput(stdout);
  if (bare) appendFileSync(logFile(record), `$ ${command}\n${output}`, { mode: 0o600 });
  if (exitCode === 0) return;
  const end = records(output).slice(-SHOWN_LINES);
  const how = timedOut ? 'was stopped after an hour' : `failed with exit code ${exitCode}`;
  const network = offline
    ? 'The sandbox has no network (network.mode is "none").'
    : `\`ai sandbox net ${shellQuote(record.branch)}\` shows any host that was blocked.`;
  throw new SandboxError(
    'SETUP_FAILED',
    [`${title} ${how}.`, ...end.map((line) => line.slice(0, MAX_LINE))].join('\n  '),
    `${bare ? `The log is ${logFile(record)}. ` : ''}${network}`,
  );
}

/** One language whose tool is missing must not cost a project the others' dependencies. */
async function canRun(record: SandboxRecord, command: string, { signal, onProgress }: Operation): Promise<boolean> {
  const program = programOf(command);
  const argv = ['sh', '-c', 'command -v "$0"', program];
  if ((await execInSandbox(record, { argv, bare: true, signal, timeoutMs: TIME_LIMIT_MS })).exitCode === 0) return true;
  const way = `Install it ${record.image ? 'in the image' : 'on this machine'}, or set \`setup\` under [workspace].`;
  onProgress?.({ type: 'notice', message: `Skipped \`${command}\`: the sandbox has no ${program}. ${way}` });
  return false;
}

/** Gives the commands that ran. */
export async function runSetup(record: SandboxRecord, commands: string[], operation: Operation): Promise<string[]> {
  rmSync(logFile(record), { force: true });
  if (commands.length > 0) await callHelper(record, 'prepare', undefined, operation);
  const detected = !record.config.workspace.setup;
  const ran: string[] = [];
  const failures: unknown[] = [];
  for (const command of commands) {
    if (detected && !(await canRun(record, command, operation))) continue;
    ran.push(command);
    await runCommand(record, command, true, operation).catch((error) => {
      // Detected commands do not build on each other.
      if (!detected || codeOf(error) !== 'SETUP_FAILED') throw error;
      failures.push(error);
    });
  }
  if (failures.length > 0) throw failures[0];
  return ran;
}

export async function runAfterSetup(record: SandboxRecord, operation: Operation): Promise<void> {
  for (const command of record.config.workspace.after_setup) await runCommand(record, command, false, operation);
}
