import fc from 'fast-check';
import { expect, test } from 'vitest';
import { updateOf } from '../../../lib/sandbox/git/mirror.ts';

const OWN = 'refs/heads/own';
const refs = fc.dictionary(
  fc.constantFrom(OWN, 'refs/heads/a', 'refs/heads/a/b', 'refs/tags/a'),
  fc.constantFrom('1', '2'),
);
const others = (all) => Object.fromEntries(Object.entries(all).filter(([ref, oid]) => oid && ref !== OWN));

test("an update turns one mirror into the next, and leaves the sandbox's own branch alone", () => {
  fc.assert(
    fc.property(refs, refs, (before, after) => {
      const { changes = {}, id } = updateOf({ id: 'first', refs: before }, after, OWN) ?? {};
      expect(others({ ...before, ...changes })).toEqual(others(after));
      expect(Object.keys(changes).filter((ref) => ref === OWN || before[ref] === after[ref])).toEqual([]);
      expect(id).not.toBe('first');
    }),
    { seed: 1 },
  );
});
