import { mkdirSync, mkdtempSync, realpathSync, rmSync, symlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, relative } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseChanges } from '../../../lib/sandbox/review/changes.ts';
import { reasonForName, reasonForPackage } from '../../../lib/sandbox/review/flag-rules.ts';
import { follow } from '../../../lib/sandbox/review/symlinks.ts';

const SEEDED = { seed: 6, numRuns: 200 };

test('a flagged name stays flagged at any depth, in any case, and with characters that a file system skips', () => {
  const name = fc.constantFrom('.envrc', '.vscode/tasks.json', '.github/workflows/ci.yml', '.mcp.json', 'Makefile');
  const disguise = fc.infiniteStream(
    fc.constantFrom(
      (c) => c,
      (c) => c.toUpperCase(),
      (c) => `\u200c${c}`,
    ),
  );
  fc.assert(
    fc.property(
      name,
      disguise,
      fc.constantFrom('', 'a/', 'a\nb/'),
      fc.constantFrom('', '.', ' '),
      (path, ways, above, end) => {
        const disguised = [...path].map((character) => ways.next().value(character)).join('');
        expect(reasonForName(path)).toBeDefined();
        expect(reasonForName(above + disguised + end)).toBe(reasonForName(path));
      },
    ),
    SEEDED,
  );
  for (const path of ['src/index.ts', 'README.md', 'my.envrc', '.github/CODEOWNERS', 'header', '.env.example'])
    expect(reasonForName(path), path).toBeUndefined();
});

test.each([
  ['{"version":"1"}', '\ufeff{\r\n"version":"2"}', undefined],
  ['{"dependencies":{"a":"1"}}', '{"dependencies":{"a":"2"}}', undefined],
  ['{"dependencies":{"a":"1"}}', '{"dependencies":{"a":"github:x/a"}}', 'new dependencies'],
  ['{"scripts":{"test":"a"}}', '{"scripts":{"test":"a","prepare":"b"}}', 'package scripts: prepare'],
  ['{}', '{"peerDependencies":{"a":"1"}}', 'new dependencies'],
  ['{}', '{"scripts":', 'not valid JSON'],
])('package.json from %s to %s', (before, after, reason) => {
  expect(reasonForPackage(before, after)).toEqual(reason && expect.stringContaining(reason));
});

test('a link that is said to stay inside leads where the kernel takes it', () => {
  const target = fc
    .array(fc.constantFrom('..', '.', 'd', 'a', 'b'), { minLength: 1, maxLength: 3 })
    .map((parts) => parts.join('/'));
  const seen = new Set();
  fc.assert(
    fc.property(fc.record({ a: target, b: target, 'd/a': target }), (links) => {
      const root = realpathSync(mkdtempSync(join(tmpdir(), 'links-')));
      try {
        mkdirSync(join(root, 'd'));
        for (const [path, to] of Object.entries(links)) symlinkSync(to, join(root, path));
        const real = relative(root, realpathSync.native(join(root, 'a')));
        expect(follow('a', new Map(Object.entries(links))).target).toBe(real.startsWith('..') ? undefined : real);
        seen.add(real.startsWith('..'));
      } catch (error) {
        if (!['ENOENT', 'ELOOP'].includes(error.code)) throw error;
      } finally {
        rmSync(root, { recursive: true });
      }
    }),
    SEEDED,
  );
  expect(seen.size).toBe(2);
});

test("no file name can be taken for part of git's listing", () => {
  const name = fc.string({ unit: fc.constantFrom(':', '\t', '\n', ' ', '1', '-', 'é'), minLength: 1 });
  const change = fc.record({ path: name, oldPath: fc.option(name, { nil: undefined }), additions: fc.nat() });
  fc.assert(
    fc.property(fc.array(change), (changes) => {
      const raw = changes.map(
        ({ path, oldPath }) => `:100644 100644 a b ${oldPath ? `R90\0${oldPath}` : 'M'}\0${path}\0`,
      );
      const counts = changes.map(
        ({ path, oldPath, additions }) => `${additions}\t0\t${oldPath ? `\0${oldPath}\0` : ''}${path}\0`,
      );
      const parsed = parseChanges([...raw, ...counts].join(''));
      expect(parsed.map(({ path, oldPath, additions }) => ({ path, oldPath, additions }))).toEqual(changes);
    }),
    SEEDED,
  );
});
