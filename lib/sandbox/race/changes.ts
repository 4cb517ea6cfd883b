import { posix } from 'node:path';
import type { Git } from '../shared/git.ts';
import { printable, records } from '../shared/text.ts';
import type { Changes } from './types.ts';

const MAX_LISTED = 100;
const TEST_FOLDER = /(?:^|\/)(?:tests?|specs?|e2e|testdata|__(?:tests|snapshots|mocks)__)\//i;
const TEST_FILE = /(?:^|[._-])(?:tests?|spec)\.\w+$|^test_|[a-z\d](?:Tests?|Spec)\.\w+$|\.(?:snap|bats|feature)$/;
const TEST_SETTINGS =
  /^(?:(?:jest|vitest|playwright|cypress|karma)\.conf|\.mocharc|phpunit\.xml|conftest\.py$|(?:pytest|tox)\.ini$)/;

/** Whether a file decides what the check says: a test, a test runner's settings, or a script that the check runs. */
export function isTestFile(path: string, check = ''): boolean {
  const name = posix.basename(path);
  if (TEST_FOLDER.test(path) || TEST_FILE.test(name) || TEST_SETTINGS.test(name)) return true;
  if (name === 'Makefile' && /\bmake\b/.test(check)) return true;
  const scripts = check.matchAll(/(?:^|[;&|(\n])\s*(?:(?:sh|bash|node|tsx|python3?|ruby)\s+)?([^\s;&|()]+)/g);
  return [...scripts].some(([, script = '']) => posix.normalize(script) === path);
}

/** `npm test` says whatever its script does. */
async function changesTestScript(git: Git, from: string, to: string): Promise<boolean> {
  const scriptsAt = async (commit: string): Promise<string> => {
    try {
      const { scripts } = JSON.parse(await git.text(['cat-file', 'blob', `${commit}:package.json`]));
      return JSON.stringify(Object.entries(scripts).filter(([name]) => name.includes('test')));
    } catch {
      return '[]';
    }
  };
  const [before, after] = await Promise.all([scriptsAt(from), scriptsAt(to)]);
  return before !== '[]' && before !== after;
}

/** Measures on the host, from commits alone, so that nothing in the sandbox has a say. */
export async function measureChanges(git: Git, from: string, to: string, check?: string): Promise<Changes> {
  const list = async (...format: string[]): Promise<string[]> =>
    records((await git.run(['diff-tree', '-r', '-z', '--no-renames', ...format, from, to])).stdout, '\0');
  const [lines, added] = await Promise.all([list('--numstat'), list('--name-only', '--diff-filter=A')]);
  const files = lines.map((line) => line.split('\t'));
  const total = (column: number): number => files.reduce((sum, file) => sum + (Number(file[column]) || 0), 0);
  const paths = files.map((file) => file.slice(2).join('\t'));
  const isNew = new Set(added);
  const tests = paths.filter((path) => isTestFile(path, check));
  if (paths.includes('package.json') && (await changesTestScript(git, from, to))) tests.unshift('package.json');
  // New settings, such as a conftest.py, can turn old tests off.
  const isHarmless = (path: string): boolean => isNew.has(path) && !TEST_SETTINGS.test(posix.basename(path));
  const listed = (some: string[]): string[] => some.slice(0, MAX_LISTED).map((path) => printable(path));
  return {
    files: files.length,
    additions: total(0),
    deletions: total(1),
    changedTests: listed(tests.filter((path) => !isHarmless(path))),
    addedTests: listed(tests.filter(isHarmless)),
  };
}
