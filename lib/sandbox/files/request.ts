import type { Reached } from '../base-handle.ts';
import { workerOf } from '../broker/client.ts';
import type { Opened } from '../channel/calls.ts';
import { SandboxError } from '../shared/errors.ts';
import type { FileRequest } from '../shared/file-protocol.ts';

const MAX_PATH_BYTES = 4095;

export function checkWhole(name: string, value: number | undefined, most: number = Number.MAX_SAFE_INTEGER): void {
  if (value === undefined || (Number.isInteger(value) && value >= 0 && value <= most)) return;
  const cause = `\`${name}\` must be a whole number from 0 to ${most}.`;
  throw new SandboxError('INVALID_OPTION', cause, 'Change it or leave it out.');
}

/** Calls one of the worker's file services. An abort destroys the stream. */
export async function openFileCall<T>(
  sandbox: Reached,
  service: string,
  path: string,
  params: object,
  signal: AbortSignal | undefined,
): Promise<Opened<T>> {
  if (typeof path !== 'string' || !path || path.includes('\0') || Buffer.byteLength(path) > MAX_PATH_BYTES) {
    const cause = `A path is a string of 1 to ${MAX_PATH_BYTES} bytes, without NUL.`;
    throw new SandboxError('INVALID_PATH', cause, `Give one that is absolute, or from ${sandbox.cwd}.`);
  }
  signal?.throwIfAborted();
  const request: FileRequest = { path: path.startsWith('/') ? path : `${sandbox.cwd}/${path}`, roots: sandbox.roots };
  const opened = await workerOf(sandbox).open<T>(service, { ...params, ...request });
  const abort = (): unknown => opened.stream.destroy();
  if (signal?.aborted) abort();
  signal?.throwIfAborted();
  signal?.addEventListener('abort', abort);
  opened.stream.once('close', () => signal?.removeEventListener('abort', abort));
  return opened;
}
