import fc from 'fast-check';
import { expect, test } from 'vitest';
import { isRefName } from '../../../lib/sandbox/git/ref-name.ts';
import { sandboxName, slug } from '../../../lib/sandbox/records/names.ts';

const RUNS = { seed: 4, numRuns: 500 };
const anyText = fc.oneof(fc.string({ unit: 'binary' }), fc.string({ size: 'large' }));

test('any text gives a slug that is good in a file, ref, container and host name', () => {
  fc.assert(
    fc.property(anyText, fc.integer({ min: 1, max: 40 }), (text, length) => {
      const made = slug(text, length);
      expect(made).toMatch(/^[a-z0-9]+(-[a-z0-9]+)*$/);
      expect(made.length).toBeLessThanOrEqual(length);
      expect(isRefName(`refs/sandbox/${made}/x`)).toBe(true);
    }),
    RUNS,
  );
  expect(slug('Fix/Café  ﬁles', 28)).toBe('fix-cafe-files');
});

test('branches and repositories that look alike get different, short folders, even where case folds', () => {
  const alike = fc.string({ unit: fc.constantFrom('a', 'A', '/', '-', 'é', 'e\u0301', '画'), maxLength: 5 });
  const pair = fc.tuple(
    fc.constantFrom('/a/web/.git', '/b/web/.git', '/a/web.git', '/a/Web/.git'),
    fc.tuple(fc.constantFrom('', 'x'.repeat(300)), alike).map((parts) => parts.join('')),
  );
  const pairs = new Map(fc.sample(pair, { seed: 4, numRuns: 3000 }).map((each) => [each.join('\0'), each]));
  const names = [...pairs.values()].map(([commonDir, branch]) => sandboxName(commonDir, branch));
  expect(new Set(names).size).toBe(pairs.size);
  expect(names.filter((name) => !/^web-[a-z0-9-]{12,39}$/.test(name))).toEqual([]);
});
