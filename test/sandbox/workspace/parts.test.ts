import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { projectsAmong, projectsIn } from '../../../lib/runtimes/projects.ts';
import { copyTree } from '../../../lib/sandbox/workspace/copy-tree.ts';
import { detectSetup } from '../../../lib/sandbox/workspace/detect.ts';
import { inputsOf } from '../../../lib/sandbox/workspace/inputs.ts';
import { changesSince, snapshot } from '../../../lib/sandbox/workspace/inside/changes.ts';
import { withFiles } from '../config/files.ts';

function write(root, files) {
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), text);
  }
  return root;
}

function folder(files = {}) {
  const root = mkdtempSync(join(tmpdir(), 'workspace-'));
  onTestFinished(() => rmSync(root, { recursive: true }));
  return write(root, files);
}

test.each([
  [[], '{}', ''],
  [['package-lock.json', 'uv.lock'], '{}', 'npm ci --no-audit --no-fund, uv sync --frozen'],
  [['package-lock.json', 'pnpm-lock.yaml'], '{}', 'pnpm install --frozen-lockfile'],
  [
    ['yarn.lock', 'pnpm-lock.yaml', '.yarnrc.yml'],
    '\uFEFF{\r\n"packageManager" : "yarn@4.1.0"}',
    'yarn install --immutable',
  ],
])('%j gives its setup', (names, manifest, expected) => {
  const root = folder({ 'package.json': manifest, ...Object.fromEntries(names.map((name) => [name, ''])) });
  expect(detectSetup(root).join(', ')).toBe(expected);
});

const NPM = ['package.json', 'package-lock.json'];
const within = (name, names) => names.map((each) => `${name}/${each}`);

test.each([
  [['package.json', 'bun.lock', 'poetry.lock', 'requirements.txt'], /^bun install[^,]*, poetry install[^,]*$/],
  [['requirements.txt', 'requirements-dev.txt'], /pip install -r requirements.txt -r requirements-dev.txt$/],
  [['pom.xml', 'mvnw', 'core/pom.xml'], /^\.\/mvnw [^,]*$/],
  [['settings.gradle.kts', 'app/build.gradle.kts'], /^gradle [^,]*$/],
  [[...within('my web', NPM), 'services/api/go.sum'], /^cd 'my web' && npm ci.*, cd services\/api && go mod download$/],
  [['pnpm-workspace.yaml', ...within('packages/a', NPM)], /^$/],
  [
    ['docs', 'Examples', 'node_modules', '.hidden', '-x', '$(id)', 'src/deep'].flatMap((name) => within(name, NPM)),
    /^$/,
  ],
])('%j gives its setup, and the same projects on disk as in a commit', (paths, expected) => {
  const root = folder(Object.fromEntries(paths.map((path) => [path, '{}'])));
  expect(detectSetup(root).join(', ')).toMatch(expected);
  expect([...projectsAmong(paths).keys()]).toEqual([...projectsIn(root).keys()]);
});

test('the inputs are the manifests and what they and the commands name', () => {
  const manifest = JSON.stringify({
    scripts: { postinstall: 'node "./gen.js"&&true', test: 'node test.js' },
    dependencies: { a: 'file:../vendor/a' },
  });
  const inputs = ['.npmrc', 'app/package.json', 'app/gen.js', 'patches/a.patch', 'tools/setup.sh', 'vendor/a/index.js'];
  const others = ['README.md', 'app/test.js', 'gen.js', 'vendor/ab/index.js', 'my-package.json'];
  expect(inputsOf([...inputs, ...others], ['sh ./tools/setup.sh;'], () => manifest)).toEqual(inputs);
});

test('copying what changed turns the earlier tree into the later', async () => {
  const path = fc
    .tuple(fc.array(fc.constantFrom('a', '-b', 'c d'), { maxLength: 6 }), fc.constantFrom('x', '-y', '.z'))
    .map(([folders, name]) => join(...folders, name));
  const tree = (text) => fc.array(path).map((paths) => Object.fromEntries(paths.map((each) => [each, text])));
  const property = fc.asyncProperty(tree('old'), tree('newer'), async (earlier, later) => {
    const [from, to] = [folder(earlier), folder(earlier)];
    const before = snapshot(from, []);
    symlinkSync('/nowhere', join(write(from, later), 'link'));
    const { written, removed } = changesSince(before, from, []);
    await copyTree(from, to, written);
    expect(removed).toEqual([]);
    execFileSync('diff', ['-r', '--no-dereference', from, to]);
  });
  await fc.assert(property, { seed: 5, numRuns: 15 });
});

test('no accepted path leads out of the repository', async () => {
  const { load } = withFiles();
  const path = fc.array(fc.constantFrom('..', '.', '', 'a', '*', '~', ' '), { maxLength: 4 });
  const property = fc.asyncProperty(path, async (parts) => {
    const config = await load({ overrides: { workspace: { copy: [parts.join('/')] } } }).catch((error) => error);
    if (config.workspace) expect(resolve('/repo', config.workspace.copy[0])).toMatch(/^\/repo\/./);
    else expect(config.code).toBe('INVALID_CONFIG');
  });
  await fc.assert(property, { seed: 5 });
});

test.each([
  ['env.PATH = "/x"', 'cannot be HOME, PATH'],
  ['env.KEY = { from_host = "$KEY" }', 'without "$"'],
  ['env.KEY = ["a"]', 'from_host'],
  ['workspace.cache_size = "1t"', 'cannot be set by a repository'],
])('%s is refused', async (repo, words) => {
  expect((await withFiles({ repo }).refusal()).message).toContain(words);
});
