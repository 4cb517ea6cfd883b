import { type Duplex, Readable } from 'node:stream';
import type { Reached } from '../base-handle.ts';
import { errorFrom, type Opened } from '../channel/calls.ts';
import { decodeJson, encodeFrame, readFrame } from '../channel/frames.ts';
import { SandboxError } from '../shared/errors.ts';
import { FILE_CHUNK_BYTES, WRITE_FRAME } from '../shared/file-protocol.ts';
import { checkWhole, openFileCall } from './request.ts';
import type { FileContent, WriteOptions } from './types.ts';

const MAX_REPLY_BYTES = 64 * 1024;

async function send(stream: Duplex, content: FileContent): Promise<void> {
  const whole = typeof content === 'string' || content instanceof Uint8Array;
  for await (const part of whole ? [content] : content) {
    const bytes =
      typeof part === 'string' ? Buffer.from(part) : Buffer.from(part.buffer, part.byteOffset, part.byteLength);
    for (let at = 0; at < bytes.length; at += FILE_CHUNK_BYTES) {
      const frame = encodeFrame(WRITE_FRAME.data, bytes.subarray(at, at + FILE_CHUNK_BYTES));
      // Why the stream broke is for the reply to say.
      if (await new Promise((resolve) => stream.write(frame, resolve))) return;
    }
  }
  stream.write(encodeFrame(WRITE_FRAME.commit, Buffer.alloc(0)));
}

/** `reach` covers only the opening, since content that has been read cannot be sent again. */
export async function writeFile(
  reach: (work: (sandbox: Reached) => Promise<Opened<unknown>>) => Promise<Opened<unknown>>,
  path: string,
  content: FileContent,
  { mode, signal }: WriteOptions,
): Promise<void> {
  let stream: Duplex | undefined;
  try {
    checkWhole('mode', mode, 0o777);
    if (!(typeof content === 'string' || content instanceof Uint8Array || content?.[Symbol.asyncIterator])) {
      throw new SandboxError('INVALID_OPTION', 'The content is not text, bytes or a stream.', 'Give one of those.');
    }
    ({ stream } = await reach((sandbox) => openFileCall(sandbox, 'files.write', path, { mode }, signal)));
    // A failure inside, such as a full disk, is answered at once, however much is still to send.
    const reply = readFrame(stream, MAX_REPLY_BYTES);
    const { data } = await Promise.race([reply, send(stream, content).then(() => reply)]);
    const { error } = decodeJson(data);
    if (error) throw errorFrom(error);
  } catch (error) {
    if (content instanceof Readable) content.destroy();
    signal?.throwIfAborted();
    throw error;
  } finally {
    stream?.destroy();
  }
}
