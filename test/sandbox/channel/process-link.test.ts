import { createHash, randomBytes } from 'node:crypto';
import { Duplex, Readable } from 'node:stream';
import { setImmediate as turn } from 'node:timers/promises';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { encodeFrame } from '../../../lib/sandbox/channel/frames.ts';
import { FRAME, ProcessLink } from '../../../lib/sandbox/channel/process-link.ts';

const POOL = randomBytes(3 * 1024 * 1024);

/** One end of a wire, whose writes wait in `pending` until the test passes them on or drops them. */
function wireEnd() {
  const pending: Buffer[] = [];
  const stream = new Duplex({ read() {}, write: (chunk, _encoding, done) => done(void pending.push(chunk)) });
  return { stream, pending };
}

function side(sizes: number[]) {
  const chunks = sizes.map((size, at) => POOL.subarray(at, at + size));
  const state = { hash: createHash('sha1'), unconsumed: [] as (() => void)[], ends: 0, errors: [] as unknown[] };
  const link = new ProcessLink({
    data(_type, bytes, consumed) {
      state.hash.update(state.ends > 0 ? 'after the end' : bytes);
      state.unconsumed.push(consumed);
    },
    message: () => state.ends++,
    detached: (error) => error && state.errors.push(error),
  });
  const source = Readable.from(chunks, { objectMode: false }).on('end', () => link.message({ kind: 'eof' }));
  link.forward(source, FRAME.stdout);
  return {
    link,
    state,
    sent: chunks.reduce((hash, chunk) => hash.update(chunk), createHash('sha1')).digest('hex'),
    wire: wireEnd(),
  };
}

test('both directions arrive byte for byte and once, over any disconnections and slow readers', async () => {
  const size = fc.oneof(
    { weight: 6, arbitrary: fc.integer({ min: 1, max: 2000 }) },
    fc.integer({ min: 1, max: 2_500_000 }),
  );
  const step = fc.record({
    what: fc.constantFrom('pass', 'pass', 'pass', 'consume', 'cut'),
    from: fc.nat(1),
    amount: fc.oneof(fc.nat(12), fc.nat(600_000)),
  });
  const steps = fc.array(step, { maxLength: 60, size: 'max' });
  await fc.assert(
    fc.asyncProperty(fc.array(size), fc.array(size), steps, async (one, other, script) => {
      const [a, b] = [side(one), side(other)];
      const connect = () => {
        const received = [b.link.received, a.link.received];
        [a, b].forEach((each, at) => {
          each.wire = wireEnd();
          each.link.attach(each.wire.stream, received[at] as number);
        });
      };
      const pass = (from: number, amount: number) => {
        const [{ pending }, { stream }] = from ? [b.wire, a.wire] : [a.wire, b.wire];
        for (let left = amount; left > 0 && pending.length > 0; ) {
          const chunk = pending.shift() as Buffer;
          if (chunk.length > left) pending.unshift(chunk.subarray(left));
          stream.push(chunk.subarray(0, Math.min(left, chunk.length)));
          left -= chunk.length;
        }
      };
      const consume = (from: number, count: number) => {
        for (const done of (from ? b : a).state.unconsumed.splice(0, count)) done();
      };
      connect();
      for (const { what, from, amount } of script) {
        if (what === 'cut') connect();
        else (what === 'pass' ? pass : consume)(from, amount);
        await turn();
      }
      for (let turns = 0; turns < 100 && !(a.state.ends && b.state.ends); turns++) {
        for (const from of [0, 1]) for (const act of [pass, consume]) act(from, 2 ** 30);
        await turn();
      }
      expect([a, b].map(({ state }) => [state.hash.digest('hex'), state.ends, state.errors])).toEqual([
        [b.sent, 1, []],
        [a.sent, 1, []],
      ]);
    }),
    { seed: 4, numRuns: 100 },
  );
});

test.each([1, 200_000])('a peer that ignores the window with frames of %i bytes is cut off', async (size) => {
  const { link, state, wire } = side([]);
  link.attach(wire.stream, 0);
  const frame = encodeFrame(FRAME.stdout, POOL.subarray(0, size));
  for (let cost = 0; cost < 10 * 1024 ** 2; cost += size + 256) wire.stream.push(frame);
  await turn();
  expect(state.errors).toMatchObject([{ code: 'CHANNEL_INVALID' }]);
  expect(state.unconsumed.length * (size + 256)).toBeLessThanOrEqual(8 * 1024 ** 2);
});
