import fc from 'fast-check';
import { expect, test } from 'vitest';
import { checkPayload, MAX_PAYLOAD_BYTES } from '../../../lib/sandbox/signing/payload.ts';

const ME = 'Zoë Ada <zoe@example.com>';
const options = { seed: 1, numRuns: 300 };
const id = fc.stringMatching(/^[0-9a-f]{40}$/);
const person = fc.stringMatching(/^[A-Za-z ]{1,9} <[a-z@.]{0,9}>$/);
const message = fc.uint8Array({ min: 1 }).map((bytes) => Buffer.from(bytes));

const commitHeaders = (maker) =>
  fc
    .tuple(id, fc.array(id, { maxLength: 3 }), person, maker, fc.subarray(['encoding latin1', 'mergetag a\n b\n \n c']))
    .map(([tree, parents, author, committer, extra]) => [
      `tree ${tree}`,
      ...parents.map((parent) => `parent ${parent}`),
      `author ${author} 1 +0000`,
      `committer ${committer} 1700000000 -0130`,
      ...extra,
    ]);
const tagHeaders = (maker) =>
  fc
    .tuple(id, maker)
    .map(([object, tagger]) => [`object ${object}`, 'type commit', 'tag v1', `tagger ${tagger} 1 +0000`]);
const headersBy = (maker) => fc.oneof(commitHeaders(maker), tagHeaders(maker));
const mine = headersBy(fc.constant(ME));

function accepts(headers, body: string | Buffer = 'Message\n') {
  try {
    checkPayload(Buffer.concat([Buffer.from(`${headers.join('\n')}\n\n`), Buffer.from(body)]), ME);
    return true;
  } catch (error) {
    expect(error.code).toBe('SIGN_REFUSED');
    return false;
  }
}

test("accepts the user's commits and tags, with any author and message", () => {
  fc.assert(fc.property(mine, message, accepts), options);
});

test("refuses another's, even when the message names the user", () => {
  const body = `committer ${ME} 1 +0000\ntagger ${ME} 1 +0000\n\n`;
  fc.assert(
    fc.property(headersBy(person), (headers) => !accepts(headers, body)),
    options,
  );
});

test('refuses a header that is added, wherever it stands', () => {
  const added = fc.constantFrom(`committer ${ME} 1 +0000`, `tagger ${ME} 1 +0000`, 'gpgsig x', 'Subject: hi', 'tag b');
  fc.assert(
    fc.property(
      mine,
      fc.nat(),
      added,
      (headers, at, line) => !accepts(headers.toSpliced(at % (headers.length + 1), 0, line)),
    ),
    options,
  );
});

test('refuses a missing header, other text, NUL and great length', () => {
  const needed = /^(tree|author|committer|object|type|tag|tagger) /;
  const property = fc.property(mine, fc.array(fc.string()), (headers, text) => {
    for (const line of headers.filter((header) => needed.test(header))) {
      expect(accepts(headers.filter((header) => header !== line))).toBe(false);
    }
    expect(accepts(text)).toBe(false);
    expect(accepts(headers, 'a\0b')).toBe(false);
  });
  fc.assert(property, { ...options, numRuns: 50 });
  const [headers] = fc.sample(mine, options);
  expect(accepts(headers, 'a'.repeat(MAX_PAYLOAD_BYTES))).toBe(false);
  expect(accepts(['certificate version 0.1', `pusher ${ME} 1 +0000`])).toBe(false);
});
