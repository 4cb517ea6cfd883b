import fc from 'fast-check';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { Traffic } from '../../../lib/sandbox/activity/traffic.ts';

const TOOL_CALLS = [
  '{"content_block":{"type":"tool_use","id":"1"}}',
  '{"item":{"type":"function_call","name":"x"}}',
  '{"parts":[{"functionCall": {"name":"x"}}]}',
  '{"delta":{"tool_calls":[{"index":0}]}}',
];

const RESULT = '{"type":"function_call_output"}';

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

/** Whether it is at work a minute after these calls. */
function worksAfter(...calls) {
  const traffic = new Traffic(() => {});
  for (const [request, ...chunks] of calls) {
    const call = traffic.begin(Buffer.from(request));
    chunks.forEach(call.reply);
    call.end();
  }
  vi.advanceTimersByTime(60_000);
  return traffic.working;
}

test('a reply that asks for a tool means work, however it is split', () => {
  const property = fc.property(fc.constantFrom(...TOOL_CALLS), fc.integer({ min: 1, max: 60 }), (reply, size) =>
    worksAfter(['Go', ...reply.match(new RegExp(`.{1,${size}}`, 'g'))]),
  );
  fc.assert(property, { seed: 6 });
});

test('an answer ends the turn, and an aside or a quoted tool call does not decide', () => {
  expect(worksAfter(['Go', TOOL_CALLS[0]], [RESULT, '{"text":"done","tool_calls":null}'])).toBe(false);
  expect(worksAfter(['Go', TOOL_CALLS[0]], ['Name this', '{"text":"A title"}'])).toBe(true);
  expect(worksAfter(['Go', TOOL_CALLS[0]], ['Subtask', TOOL_CALLS[0]], [RESULT, 'done'])).toBe(true);
  expect(worksAfter(['Go', JSON.stringify({ text: TOOL_CALLS.join() })])).toBe(false);
});
