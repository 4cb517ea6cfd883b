import { open } from 'node:fs/promises';
import type { Duplex } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { type Services, Streamed } from '../../channel/calls.ts';
import { encodeFrame, encodeJson, FrameParser } from '../../channel/frames.ts';
import { FILE_CHUNK_BYTES, type FileRequest, WRITE_FRAME } from '../../shared/file-protocol.ts';
import { noteSpent } from '../../shared/spent-buffers.ts';
import { fileError, notAFile, Pinned, requireRoot, withPinned } from './confine.ts';
import { listFolder } from './list.ts';
import { type Draft, startDraft } from './write.ts';

/** Answers with the file's size, and then the bytes that were asked for. */
function read(request: FileRequest & { start: number; length?: number }): Promise<Streamed> {
  return withPinned(Pinned.at(request.path), async (pinned) => {
    requireRoot(request, pinned.realPath, 'read');
    const stats = await pinned.handle.stat();
    if (!stats.isFile()) throw notAFile(request.path);
    const { start, length = stats.size } = request;
    const end = Math.min(stats.size, start + length) - 1;
    const file = await open(pinned.path);
    const send = (stream: Duplex): Promise<void> => {
      const range = { start, end, highWaterMark: FILE_CHUNK_BYTES };
      const bytes = end < start ? [] : file.createReadStream(range).on('data', noteSpent);
      return pipeline(bytes, stream.resume()).finally(() => file.close());
    };
    return new Streamed(send, stats.size);
  });
}

async function receive(stream: Duplex, draft: Draft): Promise<void> {
  const parser = new FrameParser(FILE_CHUNK_BYTES);
  for await (const chunk of stream.iterator({ destroyOnReturn: false })) {
    noteSpent(chunk);
    parser.push(chunk);
    for (let frame = parser.next(); frame; frame = parser.next()) {
      if (frame.type === WRITE_FRAME.commit) return draft.commit();
      await draft.file.writeFile(frame.data);
    }
  }
  throw new Error('The content ended early.');
}

/** Answers a second time, once the file is in place or has failed. */
async function write(request: FileRequest): Promise<Streamed> {
  const draft = await startDraft(request);
  return new Streamed(async (stream) => {
    const error = await receive(stream, draft).catch((cause) => {
      const { code, message, hint } = fileError(cause, request.path);
      return { code, message, hint };
    });
    await draft.close();
    stream.resume().write(encodeFrame(0, encodeJson({ error })));
  });
}

function worded<Request extends FileRequest>(service: (request: Request) => Promise<unknown>): typeof service {
  return (request) => service(request).catch((error) => Promise.reject(fileError(error, request.path)));
}

export const fileServices: Services = {
  'files.read': worded(read),
  'files.write': worded(write),
  'files.list': worded(listFolder),
};
