import fc from 'fast-check';
import { expect, test } from 'vitest';
import { clashingBranch, isBranchName } from '../../../lib/sandbox/git/ref-name.ts';
import { useWorld } from '../../support/index.ts';

const world = useWorld();
const words = (units: string[], maxLength: number) => fc.string({ unit: fc.constantFrom(...units), maxLength });

/** Whether a git command succeeds for each line, asked in one shell. */
async function verdicts(command: string, lines: string[], cwd = world.root) {
  const script = `for line; do if ${command} >/dev/null 2>&1; then echo y; else echo n; fi; done`;
  const output = await world.ok('sh', ['-c', script, 'sh', ...lines], { cwd });
  return output.split('\n').map((answer) => answer === 'y');
}

test('a branch name is valid exactly when git says so', async () => {
  const plain = ['a', 'b', 'é', '画', '😀', '\u00a0', '\u0085', '/', '/', '.', '-', '@', '{', '.lock', 'HEAD', ']'];
  const name = fc.oneof(words(plain, 5), words([...plain, ...' ~^:?*[\\\t\n\x01\x7f'], 3));
  // Git takes `@` for a name, and then reads it as HEAD.
  const names = [...new Set(fc.sample(name, { seed: 4, numRuns: 600 }))].filter((each) => each !== '@');
  const valid = await verdicts('git check-ref-format --branch "$line"', names);
  expect(names.filter(isBranchName)).toEqual(names.filter((_, at) => valid[at]));
  expect(Math.min(valid.filter(Boolean).length, valid.filter((each) => !each).length)).toBeGreaterThan(80);
  expect(['@', 'a\0', 'a\ud800'].filter(isBranchName)).toEqual([]);
});

test('the longest part that is taken is the longest that git can store', async () => {
  const names = ['x'.repeat(250), 'x'.repeat(251), 'é'.repeat(125), 'é'.repeat(126)];
  expect(await verdicts('git branch "$line"', names, await world.repo())).toEqual(names.map(isBranchName));
});

test('names clash exactly when git cannot store both', async () => {
  const name = fc
    .array(fc.constantFrom('a', 'ab', 'b'), { minLength: 1, maxLength: 3 })
    .map((parts) => parts.join('/'));
  const pairs = fc.sample(fc.tuple(name, name), { seed: 4, numRuns: 50 }).filter(([a, b]) => a !== b);
  const lines = pairs.map(([a, b], at) => `${at}/${a} ${at}/${b}`);
  const stored = await verdicts('echo $line | xargs -n1 git branch', lines, await world.repo());
  expect(pairs.map(([a, b]) => !clashingBranch(a, [b], false))).toEqual(stored);
});

test('where case folds, so do folders and accents', () => {
  expect(clashingBranch('Ada/two', ['ada/one'], true)).toBe('ada/one');
  expect(clashingBranch('e\u0301', ['é'], true)).toBe('é');
  expect(clashingBranch('Ada/two', ['ada/one'], false)).toBeUndefined();
  expect(clashingBranch('ada/two', ['ada/one'], true)).toBeUndefined();
});
