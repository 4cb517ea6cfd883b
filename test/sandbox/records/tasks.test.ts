import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { stringify } from 'yaml';
import { isBranchName } from '../../../lib/sandbox/git/ref-name.ts';
import { branchOfTask, readTaskBranch } from '../../../lib/sandbox/records/tasks.ts';
import { useWorld } from '../../support/index.ts';

const world = useWorld();

test('any branch is read back as YAML writes it, whatever the line ends and the other lines', () => {
  const branch = fc.oneof(fc.string(), fc.constantFrom('1.10', '007', 'true', 'null', 'é/画')).filter(isBranchName);
  const other = fc.constantFrom('title: Fix: a "thing', '# branch: no', 'meta:\n  branch: no', '');
  fc.assert(
    fc.property(branch, other, fc.constantFrom('\n', '\r\n', ' \n'), (name, line, end) => {
      const text = `---\n${line}\n${stringify({ branch: name })}---\nbranch: no\n`.replaceAll('\n', end);
      expect(branchOfTask(text, 'task.md')).toBe(name);
    }),
    { seed: 4, numRuns: 300 },
  );
});

test.each([
  ['branch: x', 'has no front matter'],
  ['---\nbranch: x\n', 'has no front matter'],
  ['---\ntitle: x\n---', 'names no branch'],
  ['---\nbranch: null\n---', 'names no branch'],
  ['---\nbranch: [a, b]\n---', 'names no branch'],
  ['---\nbranch: a\nBranch: b\n---', 'more than once'],
  ['---\nbranch: "a\n---', 'not valid YAML'],
  ['---\nbranch: caf\ufffd\n---', 'not UTF-8'],
])('%j is refused: %s', (text, why) => {
  expect(() => branchOfTask(text, 'task.md')).toThrow(why);
});

test('a task is found in any stage, with a BOM, but not behind a symlink or over 1 MiB', () => {
  const repo = { root: world.root, commonDir: join(world.root, '.git') };
  const path = (id: string) => join(world.root, '.agents/workspace/blocked', id, 'task.md');
  world.write(path('A'), '\ufeff---\r\nbranch: x\r\n---\r\n');
  expect(readTaskBranch(repo, 'A')).toBe('x');
  symlinkSync('A', join(path('B'), '..'));
  expect(() => readTaskBranch(repo, 'B')).toThrow('behind a symlink');
  world.write(path('C'), `---\nbranch: x\n---\n${'x'.repeat(1024 * 1024)}`);
  expect(() => readTaskBranch(repo, 'C')).toThrow('too large');
});
