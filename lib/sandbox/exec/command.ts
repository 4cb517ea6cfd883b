import { posix } from 'node:path';
import { Readable } from 'node:stream';
import type { ExecOptions, Reached } from '../base-handle.ts';
import { SandboxError } from '../shared/errors.ts';
import { checkOptions, OPERATION_KINDS, type OptionKinds } from '../shared/options.ts';

/** Linux's limit for one argument or variable, its final NUL included. */
const MAX_WORD_BYTES = 128 * 1024;

const KINDS: OptionKinds = {
  cwd: 'string',
  env: 'object',
  stdin: 'any',
  timeoutMs: 'number',
  maxOutputBytes: 'number',
  onStdout: 'function',
  onStderr: 'function',
  ...OPERATION_KINDS,
};

function refuse(cause: string, hint: string): never {
  throw new SandboxError('INVALID_COMMAND', cause, hint);
}

/** Checks what a caller of the library gave, who may have no type checker. */
export function commandFor(
  sandbox: Reached,
  command: string | string[],
  options: ExecOptions,
): ExecOptions & { argv: string[] } {
  checkOptions(options, KINDS);
  const { cwd = '', env = {}, stdin, timeoutMs, signal, maxOutputBytes, onStdout, onStderr } = options;
  const argv = typeof command === 'string' ? ['sh', '-c', command] : command;
  if (!Array.isArray(argv) || argv.some((word) => typeof word !== 'string')) {
    refuse('A command is a string, or an array of strings.', "Give one such as ['npm', 'test'].");
  }
  const variables = Object.entries(env).filter(([, value]) => value !== undefined);
  for (const [name, value] of variables) {
    if (/^[^=\0]+$/.test(name) && typeof value === 'string' && !value.includes('\0')) continue;
    refuse(`The variable ${JSON.stringify(name)} cannot be set.`, 'Use a name without `=`, and a string without NUL.');
  }
  if ([...argv, ...variables.map((pair) => pair.join('='))].some((word) => Buffer.byteLength(word) >= MAX_WORD_BYTES)) {
    refuse('An argument or variable is over the 128 KiB that Linux allows.', 'Pass it as `stdin`, or in a file.');
  }
  if (maxOutputBytes !== undefined && !(maxOutputBytes >= 0)) {
    refuse('`maxOutputBytes` must be zero or more.', 'Change it or leave it out.');
  }
  if (!(stdin === undefined || typeof stdin === 'string' || stdin instanceof Uint8Array || stdin instanceof Readable)) {
    refuse('`stdin` is not text, bytes or a Node stream.', 'Give one of those; `Readable.from` makes a stream.');
  }
  if (cwd.includes('\0')) refuse('`cwd` holds a NUL.', 'Name a folder in the sandbox.');
  const folder = posix.resolve(sandbox.cwd, cwd);
  return { argv, cwd: folder, env, stdin, timeoutMs, signal, maxOutputBytes, onStdout, onStderr };
}
