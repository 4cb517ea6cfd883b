import { spawnSync } from 'node:child_process';
import { constants } from 'node:os';
import { isatty } from 'node:tty';
import type { ProcessRequest, TerminalSize } from '../sandbox/channel/process-link.ts';
import { type ProcessOptions, type SandboxProcess, spawnInSandbox } from '../sandbox/exec/process.ts';
import { terminalArgv, terminalEnv } from '../sandbox/exec/session.ts';
import { whenRunning } from '../sandbox/exec/when-running.ts';
import type { SandboxRecord } from '../sandbox/records/record.ts';
import { withProgress } from './progress.ts';

const FORWARDED = ['SIGINT', 'SIGTERM', 'SIGHUP', 'SIGQUIT'] as const;
const TIMED_OUT = 124;
/** How long after a signal output may still wait for its reader. The command itself is killed sooner. */
const UNREAD_MS = 4000;

/** A terminal merges stdout and stderr and rewrites bytes, so there is one only if nothing is redirected. */
export function onTerminal(): boolean {
  return isatty(0) && isatty(1) && isatty(2);
}

const size = (): TerminalSize => ({ rows: process.stdout.rows || 24, columns: process.stdout.columns || 80 });

/** Runs a command on this process's stdio, starting the sandbox if it has to, and gives the exit code to pass on. */
export function attach(record: SandboxRecord, request: ProcessRequest): Promise<number> {
  return attachTo(request, (options) =>
    withProgress((operation) => whenRunning(record, () => spawnInSandbox(record, options), operation), {
      undoes: false,
    }),
  );
}

/** The same for any sandbox. `spawn` starts the command. */
export async function attachTo(
  request: ProcessRequest,
  spawn: (options: ProcessOptions) => Promise<Omit<SandboxProcess, 'hold'>>,
): Promise<number> {
  const { stdin, stdout, stderr } = process;
  const terminal = onTerminal();
  const wanted = terminal
    ? { ...request, argv: terminalArgv(request.argv), env: { ...terminalEnv(), ...request.env }, terminal: size() }
    : request;
  const command = await spawn({ ...wanted, stdin, stdout, stderr });

  let ended = false;
  for (const signal of FORWARDED) {
    const exit = (): never => process.exit(128 + constants.signals[signal]);
    process.on(signal, () => {
      if (ended) exit();
      command.kill(signal);
      setInterval(() => stdout.writableLength + stderr.writableLength > 0 && exit(), UNREAD_MS).unref();
    });
  }
  for (const output of [stdout, stderr]) output.once('error', () => command.kill('SIGPIPE'));
  if (terminal) {
    stdin.on('error', () => {}).setRawMode(true);
    // Node's raw mode still turns each line feed into two bytes, which misplaces a full-screen program's cursor.
    spawnSync('stty', ['-opost'], { stdio: ['inherit', 'ignore', 'ignore'] });
    stdout.on('resize', () => command.resize(size()));
  }
  try {
    const { exitCode, timedOut } = await command.exited;
    return timedOut ? TIMED_OUT : exitCode;
  } finally {
    ended = true;
    if (terminal && !stdin.destroyed) stdin.setRawMode(false);
    stdin.destroy();
  }
}
