import { PassThrough } from 'node:stream';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { serve } from '../../../lib/sandbox/channel/calls.ts';
import { decodeJson, encodeFrame, type Frame, FrameParser, readFrame } from '../../../lib/sandbox/channel/frames.ts';

fc.configureGlobal({ seed: 4, numRuns: 500 });
const bytes = fc.uint8Array({ maxLength: 300, size: 'max' }).map((array) => Buffer.from(array));
const frames = fc.array(fc.record({ type: fc.nat(255), data: bytes }));
const sizes = fc.array(fc.integer({ min: 1, max: 400 }), { minLength: 1 });

function cut(whole: Buffer, lengths: number[]): Buffer[] {
  const parts: Buffer[] = [];
  for (let at = 0; at < whole.length; at += parts.at(-1)?.length ?? 0)
    parts.push(whole.subarray(at, at + (lengths[parts.length % lengths.length] as number)));
  return parts;
}

function parse(parts: Buffer[], maxBytes: number) {
  const parser = new FrameParser(maxBytes);
  const found: Frame[] = [];
  try {
    for (const part of parts) {
      parser.push(part);
      for (let frame = parser.next(); frame; frame = parser.next()) found.push(frame);
      expect(parser.rest().length).toBeLessThan(maxBytes + 5);
    }
    return { found, rest: parser.rest().toString('hex') };
  } catch (error) {
    expect(error).toMatchObject({ code: 'CHANNEL_INVALID' });
    return { found, refused: true };
  }
}

const hex = (list: Frame[]) => list.map(({ type, data }) => `${type} ${data.toString('hex')}`);

test('frames come out as they went in, however the stream is cut', () => {
  fc.assert(
    fc.property(frames, sizes, (sent, lengths) => {
      const { found, rest } = parse(
        cut(Buffer.concat(sent.map(({ type, data }) => encodeFrame(type, data))), lengths),
        300,
      );
      expect([hex(found), rest]).toEqual([hex(sent), '']);
    }),
  );
});

test('any bytes give the same frames or the same refusal, cut or whole, and none over the limit', () => {
  // Mostly zeros, or nearly every length would be refused.
  const noise = fc.array(fc.oneof({ weight: 3, arbitrary: fc.constant(0) }, fc.nat(70)), {
    maxLength: 200,
    size: 'max',
  });
  fc.assert(
    fc.property(noise, sizes, (list, lengths) => {
      const [whole, parts] = [parse([Buffer.from(list)], 50), parse(cut(Buffer.from(list), lengths), 50)];
      expect({ ...parts, found: hex(parts.found) }).toEqual({ ...whole, found: hex(whole.found) });
      expect(whole.found.filter(({ data }) => data.length > 50)).toEqual([]);
    }),
  );
});

test('reading one frame leaves the bytes after it in the stream', async () => {
  await fc.assert(
    fc.asyncProperty(bytes, bytes, sizes, async (data, after, lengths) => {
      const stream = new PassThrough();
      const reading = readFrame(stream, 300);
      for (const part of cut(Buffer.concat([encodeFrame(0, data), after]), lengths)) stream.write(part);
      expect((await reading).data.equals(data)).toBe(true);
      expect(Buffer.concat(await stream.end().toArray()).equals(after)).toBe(true);
    }),
  );
});

test('any request is answered, and reaches no service but the one it names', async () => {
  const service = fc.oneof(fc.constantFrom('echo', 'constructor', '__proto__', 'toString'), fc.jsonValue());
  const request = fc.oneof(
    bytes,
    fc.record({ service, params: fc.jsonValue() }).map((value) => Buffer.from(JSON.stringify(value))),
  );
  await fc.assert(
    fc.asyncProperty(request, async (data) => {
      const stream = new PassThrough();
      const replies: Buffer[] = [];
      stream.write(encodeFrame(0, data));
      stream.on('data', (chunk) => replies.push(chunk));
      await serve(stream, { echo: () => 'echoed' });
      await new Promise((resolve) => stream.on('end', resolve));
      const reply = decodeJson((replies.at(-1) as Buffer).subarray(5));
      if (data.toString().startsWith('{"service":"echo"')) expect(reply).toEqual({ result: 'echoed' });
      else
        expect(reply).toMatchObject({ error: { code: expect.stringMatching(/^(CHANNEL_INVALID|UNKNOWN_SERVICE)$/) } });
    }),
  );
});
