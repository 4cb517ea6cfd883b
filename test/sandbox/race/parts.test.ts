import fc from 'fast-check';
import { expect, test } from 'vitest';
import { isBranchName } from '../../../lib/sandbox/git/ref-name.ts';
import { isTestFile } from '../../../lib/sandbox/race/changes.ts';
import { nameTasks } from '../../../lib/sandbox/race/names.ts';
import { rank } from '../../../lib/sandbox/race/rank.ts';
import { parseTasks } from '../../../lib/sandbox/race/tasks-file.ts';

const seeded = { seed: 6 };

test('every task gets a name of its own that is good in a branch', () => {
  const prompt = fc.oneof(fc.string({ unit: 'binary', maxLength: 300 }), fc.constantFrom('a', 'A', 'a 2', '...'));
  const property = fc.property(fc.array(fc.record({ prompt })), (tasks) => {
    const names = nameTasks(tasks).map(({ name }) => name);
    expect(new Set(names).size).toBe(tasks.length);
    for (const name of names) expect(isBranchName(`${'r'.repeat(120)}-${name}`), name).toBe(true);
  });
  fc.assert(property, seeded);
});

test('a tasks file means the same however it was saved', () => {
  const lines = fc.array(fc.stringMatching(/^[a-z][a-z #-]{0,20}[a-z]$/), { minLength: 1 });
  const saved = [
    fc.constantFrom('', '\uFEFF'),
    fc.constantFrom('', '- ', ' * [ ] ', '1. '),
    fc.constantFrom('\n', ' \r\n\r\n', '\r'),
  ];
  const property = fc.property(lines, ...saved, (prompts, mark, bullet, end) => {
    const text = mark + prompts.map((prompt) => bullet + prompt + end).join('');
    expect(parseTasks(text, 'tasks')).toEqual(prompts.map((prompt) => ({ prompt })));
  });
  fc.assert(property, seeded);
  for (const text of ['', '# only a comment', '- [X] done', Buffer.from('task', 'utf16le').toString()])
    expect(() => parseTasks(text, 'tasks')).toThrow(/no task|UTF-8/);
});

test('headings split Markdown into tasks, but not in code', () => {
  expect(parseTasks('Be brief.\n## One\n```\n## no\n```\n### Part\n## Two\n', 'a.md')).toEqual([
    { name: 'One', prompt: 'Be brief.\n\nOne\n\n```\n## no\n```\n### Part' },
    { name: 'Two', prompt: 'Be brief.\n\nTwo' },
  ]);
});

test('tests are known by their names, or from the check', () => {
  const tests = ['test/a.js', 'a/b.spec.tsx', 'a_test.go', 'test_a.py', 'src/FooTest.java', 'conftest.py', 'ci/run'];
  const others = ['src/latest.js', 'contest/a.js', 'src/Attest.java', 'src/a.js', 'Makefile'];
  expect([...tests, ...others].filter((path) => isTestFile(path, 'eslint src/a.js && ./ci/run'))).toEqual(tests);
});

test('the order of ranks does not depend on who came first', () => {
  const entrant = (branch, { lines = 5, passed, tests = [], ...agent }) => ({
    ...{ branch, phase: 'done', agent: { exitCode: 0, timedOut: false, durationMs: 9, ...agent } },
    changes: { files: Math.min(lines, 1), additions: lines, deletions: 0, changedTests: tests },
    check: passed === undefined ? undefined : { passed },
  });
  const best = [
    entrant('quick', { passed: true, durationMs: 1 }),
    entrant('slow', { passed: true }),
    entrant('large', { passed: true, lines: 50, durationMs: 1 }),
    entrant('passed, and hung', { passed: true, lines: 1, timedOut: true }),
    entrant('changed the tests', { passed: true, lines: 1, tests: ['t'] }),
    entrant('failed', { passed: false }),
    entrant('hung', { lines: 0, timedOut: true }),
    entrant('did nothing', { lines: 0 }),
    { branch: 'never began', phase: 'done', error: {} },
    { branch: 'at work', phase: 'working' },
  ];
  const names = (entrants) => entrants.map(({ branch }) => branch);
  const property = fc.property(fc.shuffledSubarray(best, { minLength: best.length }), (shuffled) => {
    expect(names(rank(shuffled))).toEqual(names(best));
  });
  fc.assert(property, seeded);
});
