import fc from 'fast-check';
import * as v from 'valibot';
import { expect, test } from 'vitest';
import { keysOf } from '../../../lib/sandbox/config/check.ts';
import { schema } from '../../../lib/sandbox/config/schema.ts';
import { withFiles } from './files.ts';

const { image, limits } = schema.keys;
function parsed(setting, value) {
  const result = v.safeParse(setting.schema, value, { abortPipeEarly: true });
  return result.success ? result.output : undefined;
}

test.each([
  [4, 4 * 2 ** 30],
  ['0.5', 2 ** 29],
  ['512m', 2 ** 29],
  [' 512 MiB ', 2 ** 29],
  ['2Gi', 2 ** 31],
  ['1.5GB', 1.5 * 2 ** 30],
])('memory %j is %d bytes', (size, bytes) => {
  expect(parsed(limits.keys.memory, size)).toBe(bytes);
});

test.each([0, -1, '', '1k', '4x', '1,5g', '0x10', 2 ** 32, Number.NaN, true])('memory %j is refused', (size) => {
  expect(parsed(limits.keys.memory, size)).toBeUndefined();
});

test('real image references and package names are accepted', () => {
  const digest = `@sha256:${'a'.repeat(64)}`;
  for (const name of ['node', 'my/base:1', 'localhost:5000/a_b/c--d:V1.2', `example.com/x:1${digest}`, `x${digest}`]) {
    expect(parsed(image.keys.base, name)).toBe(name);
  }
  const names = ['g++', 'libssl-dev:arm64', 'jq=1.6-2.1+deb12u1', 'python3.11', 'perl-JSON', 'vim=2:9.0~rc1'];
  expect(parsed(image.keys.packages, names)).toEqual(names);
});

test('an accepted image, network or package is one plain word, and no option', () => {
  const unit = fc.constantFrom(...'aaaabb11-./:=@_ \n;$`"\'\\*#');
  let accepted = 0;
  const property = fc.property(fc.string({ unit, maxLength: 6 }), (text) => {
    const [name] = parsed(image.keys.packages, [text]) ?? [];
    if (name) expect(name).not.toMatch(/\/|-$/);
    for (const word of [name, parsed(image.keys.base, text), parsed(image.keys.build_network, text)]) {
      if (word === undefined) continue;
      accepted++;
      expect(word).toMatch(/^\w[\w./:=@-]*$/);
    }
  });
  fc.assert(property, { seed: 1, numRuns: 2000 });
  expect(accepted).toBeGreaterThan(200);
});

test('any value at any key is accepted or refused as INVALID_CONFIG, in printable words', async () => {
  const { load } = withFiles();
  const key = fc.tuple(fc.constantFrom(...keysOf(schema)), fc.integer({ min: 1, max: 3 }));
  const anything = fc.anything({ maxDepth: 2, withBigInt: true, withNullPrototype: true, stringUnit: 'binary-ascii' });
  const property = fc.asyncProperty(key, anything, async ([path, depth], value) => {
    const names = path.slice(0, depth).map((name) => name.replace('<name>', 'mine'));
    await load({ overrides: names.reduceRight((inner, name) => ({ [name]: inner }), value) }).catch((error) => {
      expect(error.code, error.stack).toBe('INVALID_CONFIG');
      expect(error.message.replaceAll('\n  ', '')).not.toMatch(/\p{Cc}/u);
    });
  });
  await fc.assert(property, { seed: 1, numRuns: 600 });
});
