import fc from 'fast-check';
import { expect, test } from 'vitest';
import { checkInsideState, MAX_KEPT } from '../../../lib/sandbox/git/sync/inside-state.ts';

const OID = 'a'.repeat(40);
const unit = {
  head: 'refs/heads/x',
  operation: null,
  refs: { 'refs/heads/x': OID },
  stashes: [],
  loose: [],
  staged: [],
  lfs: [],
  mirrorId: null,
};
const reply = (changes: object) => JSON.parse(JSON.stringify({ count: 1, units: { '': { ...unit, ...changes } } }));

const piece = fc.constantFrom('a', 'é', '/', '..', '\n', '\0', ' ', '-', '^', '.lock', '@{', '\x1b', '__proto__');
const tail = fc.array(piece, { maxLength: 3 }).map((pieces) => pieces.join(''));
const ref = fc
  .tuple(fc.constantFrom('refs/heads/', 'refs/tags/', 'refs/replace/', ''), tail)
  .map((parts) => parts.join(''));
const oid = fc.oneof(
  fc.constantFrom(OID, '0'.repeat(40), '--all', 'b'.repeat(64)),
  tail.map((text) => OID + text),
);
const change = fc.oneof(
  fc.dictionary(ref, oid, { minKeys: 1, maxKeys: 2 }).map((refs) => ({ refs })),
  fc.dictionary(fc.constantFrom('stashes', 'loose', 'staged', 'lfs'), fc.array(oid, { maxLength: 2 }), { maxKeys: 1 }),
  fc.dictionary(fc.constantFrom(...Object.keys(unit)), fc.jsonValue(), { maxKeys: 1 }),
);

test('whatever a sandbox reports is refused, or holds only ids and ref names that are safe in a line for git', () => {
  const outcomes = { taken: 0, refused: 0 };
  fc.assert(
    fc.property(fc.oneof({ weight: 5, arbitrary: change.map(reply) }, fc.jsonValue()), (value) => {
      let state: ReturnType<typeof checkInsideState>;
      try {
        state = checkInsideState(value);
      } catch (error) {
        outcomes.refused++;
        expect(error).toMatchObject({ code: 'SYNC_REFUSED' });
        return;
      }
      outcomes.taken++;
      const { refs, stashes, loose, staged, lfs } = state.units[''];
      for (const id of [...Object.values(refs), ...stashes, ...loose, ...staged, ...lfs])
        expect([OID, 'b'.repeat(64)]).toContain(id);
      for (const name of Object.keys(refs)) expect(name).toMatch(/^refs\/(heads|tags)(\/(a|x|é|-|__proto__)+)+$/);
    }),
    { seed: 4, numRuns: 2000 },
  );
  expect(Math.min(outcomes.taken, outcomes.refused)).toBeGreaterThan(100);
});

test('more refs than the limit are refused', () => {
  const refs = (count: number) =>
    Object.fromEntries(Array.from({ length: count }, (_, at) => [`refs/tags/${at}`, OID]));
  expect(Object.keys(checkInsideState(reply({ refs: refs(MAX_KEPT) })).units[''].refs)).toHaveLength(MAX_KEPT);
  expect(() => checkInsideState(reply({ refs: refs(MAX_KEPT + 1) }))).toThrow(/cannot be taken/);
});
