import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { under } from '../../../lib/sandbox/credentials/apis/api.ts';
import { hold, withHeld } from '../../../lib/sandbox/credentials/held.ts';
import { APIS, PROVIDER_IDS } from '../../../lib/sandbox/credentials/providers.ts';
import { parseRequest } from '../../../lib/sandbox/credentials/request.ts';
import { masking } from '../../../lib/sandbox/shared/redact.ts';
import { scratch } from '../network/mocks.ts';

const seeded = { seed: 1, numRuns: 500 };

test('however a reply is cut up, the secret is masked and every other byte is kept', async () => {
  const secret = 'aab-aab-c';
  const parts = fc.array(fc.constantFrom(secret, 'aab', 'a', '-', 'aab-aab-', 'é', '\n'));
  const property = fc.asyncProperty(parts, fc.integer({ min: 1, max: 12 }), async (pieces, size) => {
    const whole = Buffer.from(pieces.join(''));
    const chunks = Array.from({ length: whole.length / size + 1 }, (_, i) => whole.subarray(i * size, (i + 1) * size));
    const masked = await buffer(Readable.from(chunks).pipe(masking([secret])));
    expect(masked.toString()).toBe(pieces.join('').replaceAll(secret, '*********'));
  });
  await fc.assert(property, seeded);
});

test('a path that passes for a model call reaches the base URL as it was checked', () => {
  const pieces = ['m', '.', '..', '/', '\\', '%2e', '%2F', '%3A', '@', ':', '#', '?', ';', '\t', '//corp.test'];
  const odd = fc.array(fc.constantFrom(...pieces), { maxLength: 4 }).map((chosen) => chosen.join(''));
  const shapes = fc.constantFrom(
    'GET /anthropic/v1/models/*',
    'GET /openai/v1/models/m*',
    'POST /gemini/v1beta/models/*:generateContent',
    'POST /bedrock/model/m*/invoke',
    'POST /vertex/v1/projects/*/locations/l/publishers/google/models/m:countTokens',
    'POST /azure/anthropic/v1/messages*',
  );
  let passed = 0;
  const property = fc.property(shapes, odd, (shape, text) => {
    const [method, url] = shape.replace('*', text).split(' ');
    const { provider, call } = parseRequest(PROVIDER_IDS, { method, url, headers: {} });
    if (!APIS[provider].calls.some((pattern) => pattern.test(`${method} ${call.path}`))) return;
    passed++;
    expect(under('https://llm.corp.test/base', call.path, call.query).href).toBe(
      `https://llm.corp.test/base${call.path}`,
    );
    expect(decodeURIComponent(call.path).split('/')).not.toContain('..');
  });
  fc.assert(property, { ...seeded, numRuns: 3000 });
  expect(passed).toBeGreaterThan(100);
});

test('the held key is that of the last shell that had one, with the base URL of the same shell', () => {
  const HOME = scratch();
  const names = ['ANTHROPIC_API_KEY', 'ANTHROPIC_AUTH_TOKEN', 'ANTHROPIC_BASE_URL', 'OPENAI_API_KEY', 'OTHER'];
  const property = fc.property(fc.array(fc.subarray(names), { minLength: 1, maxLength: 5 }), (sets) => {
    const shells = sets.map((set, i) => ({ HOME, ...Object.fromEntries(set.map((name) => [name, `shell-${i}`])) }));
    const memory = new Map();
    const vault = { remember: (key, value) => memory.set(key, value), recall: (key) => memory.get(key) };
    for (const env of shells) for (const id of PROVIDER_IDS) hold(vault, id, env);
    const held = PROVIDER_IDS.reduce((env, id) => withHeld(vault, id, env), shells.at(-1));
    const anthropic = (env) => names.slice(0, 3).map((name) => env[name]);
    const owner = shells.findLast((env) => env.ANTHROPIC_API_KEY || env.ANTHROPIC_AUTH_TOKEN);
    if (owner) expect(anthropic(held)).toEqual(anthropic(owner));
    expect(held.OPENAI_API_KEY).toBe(shells.findLast((env) => env.OPENAI_API_KEY)?.OPENAI_API_KEY);
    expect(held.OTHER).toBe(shells.at(-1).OTHER);
  });
  fc.assert(property, { ...seeded, numRuns: 200 });
});
