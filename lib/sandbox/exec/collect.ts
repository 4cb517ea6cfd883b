import { Readable } from 'node:stream';
import type { ProcessExit, ProcessRequest } from '../channel/process-link.ts';
import { Capture } from './capture.ts';
import { type SandboxProcess, spawnInSandbox } from './process.ts';

const DEFAULT_MAX_OUTPUT_BYTES = 8 * 1024 * 1024;

export interface ExecOptions extends Omit<ProcessRequest, 'argv' | 'terminal'> {
  /** Closed by default. */
  stdin?: string | Uint8Array | Readable;
  /** Ends the command's process group, and makes the call throw. */
  signal?: AbortSignal;
  /** How much of stdout, and of stderr, is kept: half from its head and half from its tail. 8 MiB by default. */
  maxOutputBytes?: number;
  onStdout?(chunk: Buffer): void;
  onStderr?(chunk: Buffer): void;
}

export interface Output {
  stdout: string;
  stderr: string;
  /** Whether the middle of stdout or stderr was left out. */
  truncated: boolean;
}

export interface ExecResult extends ProcessExit, Output {
  durationMs: number;
}

interface Collecting {
  command: SandboxProcess;
  output(): Output;
  result: Promise<ExecResult>;
}

/** Starts a command in a running sandbox, and collects its output. */
export async function startCollecting(
  sandbox: { name: string },
  options: ExecOptions & { argv: string[] },
): Promise<Collecting> {
  const { stdin: input, signal, maxOutputBytes = DEFAULT_MAX_OUTPUT_BYTES, onStdout, onStderr, ...request } = options;
  signal?.throwIfAborted();
  const began = Date.now();
  // An abort, an input that fails and a callback that throws each end the command, and are what the call throws.
  const failed = new AbortController();
  const fail = (error: unknown): void => failed.abort(error);
  const ending = signal ? AbortSignal.any([signal, failed.signal]) : failed.signal;
  const [stdout, stderr] = [new Capture(maxOutputBytes, fail, onStdout), new Capture(maxOutputBytes, fail, onStderr)];
  const stdin =
    input === undefined || input instanceof Readable
      ? input
      : Readable.from([Buffer.from(input)], { objectMode: false });
  if (stdin?.errored) throw stdin.errored;
  stdin?.once('error', fail);
  const command = await spawnInSandbox(sandbox, { ...request, stdin, stdout, stderr });
  const abort = (): void => command.kill();
  if (ending.aborted) abort();
  ending.addEventListener('abort', abort);
  const output = (): Output => ({
    stdout: stdout.text(),
    stderr: stderr.text(),
    truncated: stdout.truncated || stderr.truncated,
  });
  const result = command.exited
    .finally(() => {
      ending.removeEventListener('abort', abort);
      ending.throwIfAborted();
    })
    .then((exit) => ({ ...exit, ...output(), durationMs: Date.now() - began }));
  return { command, output, result };
}

/** Runs a command in a running sandbox and collects its output. A non-zero exit is a result. */
export async function execInSandbox(
  sandbox: { name: string },
  options: ExecOptions & { argv: string[] },
): Promise<ExecResult> {
  return (await startCollecting(sandbox, options)).result;
}
