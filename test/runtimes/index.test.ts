import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { RUNTIME_NAMES, resolveRuntimes } from '../../lib/runtimes/index.ts';
import { useWorld } from '../support/index.ts';

const world = useWorld();
let made = 0;

function folder(files) {
  const root = world.mkdir(join(world.root, `files-${made++}`));
  for (const [name, text] of Object.entries(files)) world.write(join(root, name), text);
  return root;
}

const detect = (files) => resolveRuntimes(undefined, folder(files));
const summary = (runtimes) =>
  runtimes.map(({ family, version }) => `${family}${version ? `@${version}` : ''}`).join(' ');
const pkg = (fields) => ({ 'package.json': JSON.stringify(fields) });

test.each([
  [{}, ''],
  [{ 'package.json': '{ broken' }, 'node'],
  [pkg({ engines: { node: '>=18' } }), 'node'],
  [pkg({ engines: { node: '>=22.12' } }), 'node@22'],
  [pkg({ engines: { node: '^20.11 || ^24' } }), 'node@24'],
  [pkg({ volta: { node: '20.11.1' } }), 'node@20'],
  [{ ...pkg({ engines: { node: '22' } }), '.nvmrc': '# pinned\n V20.9.0 \n' }, 'node@20'],
  [{ '.nvmrc': 'lts/Krypton\n' }, 'node@24'],
  [{ '.node-version': 'lts/*\n' }, 'node'],
  [
    { '.tool-versions': 'nodejs 24.1.0\npython 3.11.4\njava temurin-17.0.9+9\ngolang 1.22\n' },
    'node@24 java@17 python@3.11 go',
  ],
  [pkg({ packageManager: 'pnpm@9.15.0+sha512.abc' }), 'node pnpm@9.15.0'],
  [pkg({ packageManager: 'pnpm@9.15.0; reboot' }), 'node'],
  [{ 'pnpm-lock.yaml': "lockfileVersion: '6.0'\n" }, 'pnpm@8'],
  [{ 'yarn.lock': '# yarn lockfile v1\n' }, 'yarn'],
  [{ 'yarn.lock': '__metadata:\n  version: 8\n' }, 'yarn@4'],
  [pkg({ dependencies: { 'node-pty': '1' } }), 'node c'],
  [{ 'pom.xml': '<maven.compiler.source>1.8</maven.compiler.source>' }, 'java@17'],
  [{ 'build.gradle.kts': 'kotlin {\n  jvmToolchain(21)\n}\n' }, 'java@21 gradle'],
  [{ 'requirements.txt': '' }, 'python@3.13'],
  [{ 'pyproject.toml': '[project]\nrequires-python = ">=3.9, <3.12"\n' }, 'python@3.11'],
  [{ 'pyproject.toml': '[project]\nrequires-python = "~=3.10.2"\n' }, 'python@3.10'],
  [{ 'pyproject.toml': '[tool.poetry.dependencies]\npython = "^3.14"\n' }, 'python@3.14'],
  [{ 'go.mod': 'module m\n', 'Cargo.toml': '' }, 'go rust'],
])('detects %j as "%s", also with a BOM and CRLF', (files, expected) => {
  expect(summary(detect(files))).toBe(expected);
  const windows = Object.entries(files).map(([name, text]) => [name, `\uFEFF${text.replaceAll('\n', '\r\n')}`]);
  expect(summary(detect(Object.fromEntries(windows)))).toBe(expected);
});

test.each([
  [{ '.nvmrc': '18' }, 'v18.1.0', 'v20.9.0', 'Node 18 is wanted, but the sandbox has 20.9.0'],
  [{ '.python-version': '3.1' }, 'Python 3.1.2', 'Python 3.13.1', 'Python 3.1 is wanted, but the sandbox has 3.13.1'],
  [{ 'go.mod': 'go 1.22.3' }, 'go version go1.24 linux', 'go version go1.9.9 linux', 'Go 1.22.3 or newer'],
  [{ 'rust-toolchain.toml': 'channel = "1.80"' }, 'cargo 1.80.0', 'cargo 1.79.1', 'Rust 1.80 or newer'],
  [{ 'pom.xml': '<release>25</release>' }, 'openjdk 25 2025', 'openjdk 21.0.4', 'Java 25 or newer'],
  [{ 'package.json': '{}' }, 'v18.0.0', 'oops\x1b', 'Node gave no version: "oops\\u{1b}"'],
])('the check for %j tells what differs', (files, good, bad, problem) => {
  const [{ check, detectedFrom }] = detect(files);
  expect(detectedFrom).toBe(Object.keys(files)[0]);
  expect(check.judge(good)).toBeUndefined();
  expect(check.judge(bad)).toContain(problem);
});

test('a list replaces detection, and only a name without a version follows the repository', () => {
  const root = folder({ '.nvmrc': '20', '.python-version': '3.11', 'go.mod': '' });
  expect(resolveRuntimes([], root)).toEqual([]);
  const runtimes = resolveRuntimes(['python', ' Node24', 'node'], root);
  expect(summary(runtimes)).toBe('node@24 python@3.11');
  expect(runtimes[1].install).toContain('python=3.11');
  expect(runtimes.map(({ detectedFrom }) => detectedFrom)).toEqual([undefined, undefined]);
  for (const name of RUNTIME_NAMES) expect(resolveRuntimes([name], root)[0].name).toBe(name);
});

test('unknown and clashing names are refused', () => {
  expect(() => resolveRuntimes(['nod22'], world.root)).toThrow(
    expect.objectContaining({ code: 'UNKNOWN_RUNTIME', hint: expect.stringContaining('Did you mean "node22"') }),
  );
  expect(() => resolveRuntimes(['node20', 'node22'], world.root)).toThrow('node20 and node22');
});

test("no text of a repository's files reaches an install script, but for a version", () => {
  const text = fc.string({ unit: fc.constantFrom(...'0123.<>=^~-; \n$`\'"', '3.11', '20', '1.2.3', 'EVIL') });
  const property = fc.property(text, (value) => {
    const pins = ['.nvmrc', '.python-version', '.java-version', 'rust-toolchain'].map((name) => [name, value]);
    const runtimes = detect({ ...Object.fromEntries(pins), ...pkg({ packageManager: `yarn@1.2.3${value}` }) });
    for (const { version } of runtimes) expect(version ?? '').toMatch(/^[\w.-]*$/);
    for (const { install } of runtimes) expect(install).not.toMatch(/[$`";]/);
  });
  fc.assert(property, { seed: 1, numRuns: 200 });
});
