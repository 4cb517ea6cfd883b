import fc from 'fast-check';
import { expect, test } from 'vitest';
import { isSame, mergeThreeWay } from '../../../../lib/sandbox/agents/seed/merge.ts';

const key = fc.constantFrom('a', 'b', 'c', 'constructor');
const leaf = fc.oneof(fc.nat(2), fc.array(fc.nat(1), { maxLength: 1 }));
const flat = fc.dictionary(key, leaf);
const nested = fc.dictionary(key, fc.oneof(leaf, flat));
const seeded = { seed: 1, numRuns: 300 };

test('a side that changed nothing gives way, and merging again changes nothing', () => {
  const property = fc.property(nested, nested, nested, (base, host, inside) => {
    expect(mergeThreeWay(base, host, base)).toEqual(host);
    expect(isSame(mergeThreeWay(base, base, inside), inside)).toBe(true);
    const merged = mergeThreeWay(base, host, inside);
    expect(isSame(mergeThreeWay(host, host, merged), merged)).toBe(true);
  });
  fc.assert(property, seeded);
});

test("each key has the sandbox's value if that changed, and else the host's", () => {
  const property = fc.property(flat, flat, flat, key, (base, host, inside, name) => {
    const at = (table) => new Map(Object.entries(table)).get(name);
    const merged = mergeThreeWay({ deep: base }, { deep: host }, { deep: inside }).deep;
    expect(at(merged)).toEqual(isSame(at(base), at(inside)) ? at(host) : at(inside));
  });
  fc.assert(property, seeded);
});
