import { chmodSync, symlinkSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseDockerfile, readDockerfile } from '../../../lib/sandbox/image/dockerfile.ts';
import { qualified } from '../../../lib/sandbox/image/pull.ts';
import { useWorld } from '../../support/index.ts';

const world = useWorld();
let made = 0;

function context(files) {
  const root = join(world.root, `context-${made++}`);
  const write = (name, text) => world.write(join(root, name), text);
  for (const [name, text] of Object.entries(files)) write(name, text);
  return { root, write, content: () => readDockerfile(join(root, 'Dockerfile')).content };
}

test('finds the images, the copied paths and the stages', () => {
  const text = `ARG V=22
from node:$V \\
  AS Build
COPY --chown=1:1 a.txt \\
  # a comment
  conf/*.ini /x/
ADD ["with space", "https://example.test/x", "/y/"]
RUN --mount=type=bind,source=tools,target=/t --mount=type=cache,target=/c <<END
FROM not-an-image
END
FROM scratch
FROM build
COPY --from=build /x /x`;
  expect(parseDockerfile(text)).toEqual({
    images: ['node:22'],
    copied: ['a.txt', 'conf/*.ini', 'with space', 'tools'],
    stageLines: [2, 11],
    wantsNpmrc: false,
  });
  expect(parseDockerfile('FROM $UNSET\nCOPY $DIR/x /x')).toMatchObject({ images: [], copied: ['.'] });
});

test('any instructions parse', () => {
  const words = [
    '\nFROM ',
    '\nCOPY ',
    '\nADD ',
    '\nRUN ',
    '\nARG ',
    '--mount',
    '--from',
    '=',
    '[',
    ']',
    '"',
    '\\',
    '$',
    ' ',
    'a',
    '<<',
  ];
  const property = fc.property(fc.string({ unit: fc.constantFrom(...words) }), (text) => {
    for (const image of parseDockerfile(text).images) expect(image).toMatch(/^\w\S*$/);
  });
  fc.assert(property, { seed: 1, numRuns: 1000 });
});

test.each([
  ['conf/a.ini', true],
  ['conf/new.ini', true],
  ['src/deep/file', true],
  ['src/logs/keep.log', true],
  ['target', true],
  ['conf/a.txt', false],
  ['src/logs/other.log', false],
  ['src/deep/x.tmp', false],
  ['README.md', false],
])('a change to %s changes the signature: %s', (name, changes) => {
  const { root, write, content } = context({
    Dockerfile: 'FROM a\nCOPY conf/*.ini ./src/ link /x/\n',
    '.dockerignore': '\uFEFF# logs\r\nsrc/logs\r\n!src/logs/keep.log\r\n**/*.tmp \r\n',
    'conf/a.ini': '1',
    'src/deep/file': '1',
    'src/logs/keep.log': '1',
    target: '1',
  });
  symlinkSync('target', join(root, 'link'));
  const before = content();
  write(name, '2');
  expect(content() !== before).toBe(changes);
});

test('the signature follows content and the execute bit, not the place, times or line ends', () => {
  const one = context({ Dockerfile: 'FROM a\nCOPY run.sh /\n', 'run.sh': 'x' });
  const two = context({ Dockerfile: '\uFEFFFROM a\r\nCOPY run.sh /\r\n', 'run.sh': 'x' });
  utimesSync(join(two.root, 'run.sh'), 1, 1);
  expect(two.content()).toBe(one.content());
  chmodSync(join(two.root, 'run.sh'), 0o755);
  expect(two.content()).not.toBe(one.content());
});

test('a file that is no Dockerfile is refused', () => {
  expect(context({ other: '' }).content).toThrow('does not exist');
  expect(context({ Dockerfile: Buffer.from('\uFEFFFROM a', 'utf16le') }).content).toThrow('has no FROM line');
});

test.each([
  ['node:22', 'docker.io/library/node:22'],
  ['acme/base@sha256:ab', 'docker.io/acme/base@sha256:ab'],
  ['ghcr.io/acme/base', 'ghcr.io/acme/base'],
  ['localhost/base', 'localhost/base'],
  ['registry:5000/base', 'registry:5000/base'],
])('%s is pulled as %s', (name, full) => expect(qualified(name)).toBe(full));
