import { spawn } from 'node:child_process';
import type { Readable, Writable } from 'node:stream';
import { codeOf, SandboxError } from './errors.ts';
import { withSafePath } from './host-paths.ts';
import { shellLine } from './text.ts';
import { trace } from './trace.ts';

export interface RunOptions {
  cwd?: string;
  /** The whole environment. Defaults to this process's. */
  env?: NodeJS.ProcessEnv;
  input?: string | Buffer | Readable;
  /** Receives stdout, which is then not collected. It is ended with the output. */
  output?: Writable;
  /** `latin1` keeps file names that are not UTF-8 byte for byte. */
  encoding?: 'utf8' | 'latin1';
  timeoutMs?: number;
  signal?: AbortSignal;
  /** Gives it a process group of its own, so that a time-out or abort also ends what it started. */
  group?: boolean;
  /** Makes a non-zero exit a result instead of an error. */
  allowFailure?: boolean;
}

export interface RunResult {
  exitCode: number;
  stdout: string;
  stderr: string;
}

const MAX_STDOUT_BYTES = 256 * 1024 * 1024;
const MAX_STDERR_CHARACTERS = 16 * 1024;

function endGroup(leader: number): void {
  try {
    process.kill(-leader);
  } catch {
    // All of them have ended.
  }
}

/**
 * Runs a short command. This is on every timed path and in the worker, where loading execa would cost more than the
 * command does. It settles only once the process has ended, so that a rollback never races with it.
 */
export function run(file: string, args: readonly string[], options: RunOptions = {}): Promise<RunResult> {
  const { cwd, env = process.env, input, output, timeoutMs, signal } = options;
  const line = shellLine([file, ...args]);
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const started = Date.now();
    const child = spawn(file, args, {
      cwd,
      env: withSafePath(env),
      detached: options.group,
      stdio: [input === undefined ? 'ignore' : 'pipe', 'pipe', 'pipe'],
    });
    const chunks: Buffer[] = [];
    let size = 0;
    let stderr = '';
    let failure: unknown;
    const end = (reason: unknown): void => {
      failure ??= reason;
      // SIGTERM first, on which git removes its lock files.
      child.kill();
      if (options.group && child.pid) endGroup(child.pid);
      setTimeout(() => child.kill('SIGKILL'), 1000).unref();
      child.stdout?.destroy();
      child.stderr?.destroy();
    };
    const abort = (): void => end(signal?.reason);
    const hint = 'Run that command yourself to see what is wrong, then try again.';
    const late = (): void => end(new SandboxError('COMMAND_TIMEOUT', `No answer in ${timeoutMs} ms: ${line}`, hint));
    const timer = timeoutMs === undefined ? undefined : setTimeout(late, timeoutMs);
    signal?.addEventListener('abort', abort);

    child.on('error', (error) => {
      failure ??=
        codeOf(error) === 'ENOENT'
          ? new SandboxError('COMMAND_MISSING', `${file} was not found.`, `Install ${file} and put it on PATH.`)
          : error;
    });
    // A command may exit without reading its input; its exit code tells what happened.
    child.stdin?.on('error', () => {});
    if (typeof input === 'string' || Buffer.isBuffer(input)) child.stdin?.end(input);
    else if (input && child.stdin) input.once('close', () => child.stdin?.end()).pipe(child.stdin);
    if (output) child.stdout?.pipe(output.once('close', () => child.stdout?.destroy()));
    else {
      child.stdout?.on('data', (chunk: Buffer) => {
        chunks.push(chunk);
        size += chunk.length;
        if (size > MAX_STDOUT_BYTES) end(new SandboxError('COMMAND_FAILED', `Too much output: ${line}`, hint));
      });
    }
    child.stderr?.setEncoding('utf8').on('data', (text: string) => {
      stderr = (stderr + text).slice(-MAX_STDERR_CHARACTERS);
    });
    child.on('close', (code) => {
      clearTimeout(timer);
      signal?.removeEventListener('abort', abort);
      const exitCode = code ?? 128;
      trace(`$ ${line} (exit ${exitCode}, ${Date.now() - started} ms)${stderr && `\n${stderr.trimEnd()}`}`);
      if (failure) reject(failure);
      else if (exitCode === 0 || options.allowFailure) {
        resolve({ exitCode, stdout: Buffer.concat(chunks).toString(options.encoding), stderr });
      } else {
        const message = `${file} failed: ${stderr.trim() || `exit code ${exitCode}`}`;
        reject(new SandboxError('COMMAND_FAILED', message, 'Run again with --verbose to see the whole command.'));
      }
    });
  });
}
