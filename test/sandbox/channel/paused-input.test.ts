import { once } from 'node:events';
import { Readable } from 'node:stream';
import { expect, test } from 'vitest';
import { FRAME, ProcessLink } from '../../../lib/sandbox/channel/process-link.ts';

test('input that a prompt left paused is read', async () => {
  const input = Readable.from([Buffer.from('typed')]).pause();
  new ProcessLink({ data() {}, message() {}, detached() {} }).forward(input, FRAME.stdin);
  expect(input.isPaused()).toBe(false);
  await once(input, 'end');
});
