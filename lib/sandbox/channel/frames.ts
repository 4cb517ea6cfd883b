import type { Readable } from 'node:stream';
import { SandboxError } from '../shared/errors.ts';

/** A frame is a 32-bit length, a type byte, and that many bytes. */
const HEADER_BYTES = 5;

export interface Frame {
  type: number;
  data: Buffer;
}

export function encodeFrame(type: number, data: Buffer): Buffer {
  const frame = Buffer.allocUnsafe(HEADER_BYTES + data.length);
  frame.writeUInt32BE(data.length);
  frame[4] = type;
  data.copy(frame, HEADER_BYTES);
  return frame;
}

export const RESTART_HINT = 'Restart the sandbox with `ai sandbox stop` and `ai sandbox start`; its files are kept.';

export function badChannel(why: string): SandboxError {
  return new SandboxError('CHANNEL_INVALID', `The sandbox's channel carried ${why}.`, RESTART_HINT);
}

export function noAnswer(timeoutMs = 0): SandboxError {
  return new SandboxError('NO_ANSWER', `The sandbox did not answer within ${timeoutMs / 1000} s.`, RESTART_HINT);
}

export function lostChannel(): SandboxError {
  return new SandboxError('CHANNEL_LOST', 'The connection to the sandbox was lost.', 'Run the command again.');
}

/**
 * Cuts a byte stream into frames, refusing an oversized one before it is buffered. The parts of a frame are copied
 * together as they come: a list of them would let a sender of single bytes hold far more memory than it sent.
 */
export class FrameParser {
  #buffer: Buffer = Buffer.alloc(0);
  #size = 0;

  constructor(private readonly maxBytes: number) {}

  push(chunk: Buffer): void {
    const size = this.#size + chunk.length;
    if (this.#size === 0) this.#buffer = chunk;
    else {
      if (size > this.#buffer.length) {
        const grown = Buffer.allocUnsafe(2 * size);
        this.rest().copy(grown);
        this.#buffer = grown;
      }
      chunk.copy(this.#buffer, this.#size);
    }
    this.#size = size;
  }

  next(): Frame | undefined {
    if (this.#size < HEADER_BYTES) return undefined;
    const bytes = this.#buffer;
    const length = bytes.readUInt32BE();
    if (length > this.maxBytes) throw badChannel(`a message of ${length} bytes, over the limit of ${this.maxBytes}`);
    const end = HEADER_BYTES + length;
    if (this.#size < end) return undefined;
    this.#buffer = bytes.subarray(end);
    this.#size -= end;
    return { type: bytes.readUInt8(4), data: bytes.subarray(HEADER_BYTES, end) };
  }

  /** The bytes after the last frame. */
  rest(): Buffer {
    return this.#buffer.subarray(0, this.#size);
  }
}

export function encodeJson(value: unknown): Buffer {
  return Buffer.from(JSON.stringify(value));
}

export function decodeJson(data: Buffer): Record<string, unknown> {
  try {
    const value: unknown = JSON.parse(data.toString());
    if (typeof value === 'object' && value !== null) return value as Record<string, unknown>;
  } catch {
    // Reported below.
  }
  throw badChannel('a malformed message');
}

/** Reads one frame, and leaves what follows it in the stream. */
export function readFrame(stream: Readable, maxBytes: number): Promise<Frame> {
  const parser = new FrameParser(maxBytes);
  return new Promise((resolve, reject) => {
    const detach = (): unknown => stream.off('readable', read).off('end', lost).off('close', lost);
    const lost = (): void => {
      detach();
      reject(lostChannel());
    };
    const read = (): void => {
      try {
        for (let chunk = stream.read(); chunk !== null; chunk = stream.read()) {
          parser.push(chunk);
          const frame = parser.next();
          if (!frame) continue;
          detach();
          stream.unshift(parser.rest());
          resolve(frame);
          return;
        }
      } catch (error) {
        detach();
        reject(error);
      }
    };
    if (stream.destroyed) lost();
    else stream.on('readable', read).on('end', lost).on('close', lost);
  });
}
