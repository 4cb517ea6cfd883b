import { constants } from 'node:buffer';
import type { Duplex, Writable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import type { Reached } from '../base-handle.ts';
import { badChannel } from '../channel/frames.ts';
import { SandboxError } from '../shared/errors.ts';
import { checkWhole, openFileCall } from './request.ts';
import type { ReadFileOptions, ReadOptions } from './types.ts';

const DEFAULT_MAX_BYTES = 512 * 1024 * 1024;

interface Reading {
  /** Of the whole file. */
  size: number;
  /** How many bytes `chunks` gives. It throws sooner than give fewer. */
  length: number;
  chunks: AsyncIterable<Buffer>;
  stream: Duplex;
}

async function openForReading(sandbox: Reached, path: string, options: ReadOptions): Promise<Reading> {
  const { start = 0, signal } = options;
  checkWhole('start', start);
  checkWhole('length', options.length);
  const range = { start, length: options.length };
  const { result: size, stream } = await openFileCall<number>(sandbox, 'files.read', path, range, signal);
  if (!Number.isSafeInteger(size) || size < 0) {
    stream.destroy();
    throw badChannel('an impossible file size');
  }
  const length = Math.min(Math.max(0, size - start), options.length ?? size);
  async function* chunks(): AsyncIterable<Buffer> {
    let left = length;
    try {
      if (left === 0) return;
      for await (const chunk of stream) {
        const wanted = (chunk as Buffer).subarray(0, left);
        left -= wanted.length;
        yield wanted;
        if (left === 0) return;
      }
    } catch {
      // Reported below.
    } finally {
      stream.destroy();
    }
    signal?.throwIfAborted();
    const cause = `${path} ended ${left} bytes early: it shrank, or the connection to the sandbox was lost.`;
    throw new SandboxError('READ_INTERRUPTED', cause, 'Read it again.');
  }
  return { size, length, chunks: chunks(), stream };
}

export async function readWhole(
  sandbox: Reached,
  path: string,
  { maxBytes = DEFAULT_MAX_BYTES, ...options }: ReadFileOptions,
): Promise<{ bytes: Buffer; size: number }> {
  checkWhole('maxBytes', maxBytes, constants.MAX_LENGTH);
  const { size, length, chunks, stream } = await openForReading(sandbox, path, options);
  if (length > maxBytes) {
    stream.destroy();
    const cause = `${path} has ${length} bytes to read, over the limit of ${maxBytes}.`;
    throw new SandboxError('FILE_TOO_LARGE', cause, 'Use `createReadStream`, or raise `maxBytes`.');
  }
  const bytes = Buffer.alloc(length);
  let filled = 0;
  for await (const chunk of chunks) filled += chunk.copy(bytes, filled);
  return { bytes, size };
}

export async function readInto(output: Writable, sandbox: Reached, path: string, options: ReadOptions): Promise<void> {
  const { chunks, stream } = await openForReading(sandbox, path, options);
  await pipeline(chunks, output).finally(() => stream.destroy());
}
