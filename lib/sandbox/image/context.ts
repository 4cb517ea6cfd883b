import { createHash } from 'node:crypto';
import {
  closeSync,
  lstatSync,
  openSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  readSync,
  realpathSync,
  type Stats,
} from 'node:fs';
import { dirname, join, posix, relative } from 'node:path';
import dockerignore from '@balena/dockerignore';
import { namesIn, SandboxError, unlessMissing } from '../shared/errors.ts';
import { digest } from '../state/hash.ts';
import { statePath } from '../state/home.ts';
import { readCached, writeStored } from '../state/store.ts';

const MAX_ENTRIES = 200_000;

interface IgnoreRules {
  ignores(path: string): boolean;
  /** Whether a `!` line may bring back something below an ignored folder. */
  mayRestoreIn(folder: string): boolean;
}

function matcher(patterns: string[]): { ignores(path: string): boolean } {
  // Its types declare a default export, but the module itself is the function.
  return (dockerignore as unknown as typeof dockerignore.default)({ ignorecase: false }).add(patterns);
}

function rulesOf(text: string): IgnoreRules {
  const lines = text.split('\n').map((line) => line.trim());
  const restored = lines
    .filter((line) => line.startsWith('!'))
    .map((line) => posix.join('/', line.slice(1).trim()).replace(/[*?[\\].*/, ''));
  const rules = matcher(lines);
  return {
    ignores: (path) => rules.ignores(path),
    mayRestoreIn: (folder) =>
      restored.some((start) => start.startsWith(`/${folder}/`) || `/${folder}/`.startsWith(start)),
  };
}

/** The rules of the legacy builder, BuildKit and Podman, which each look for other files first. */
function ignoreRules(dockerfile: string, root: string): IgnoreRules[] {
  const [plain, own, podman] = [
    join(root, '.dockerignore'),
    `${dockerfile}.dockerignore`,
    join(root, '.containerignore'),
  ].map((path) => unlessMissing(() => readFileSync(path, 'utf8')));
  return [...new Set([plain, own ?? plain, podman ?? plain])].map((text) => rulesOf(text ?? ''));
}

/** The existing paths that a COPY's source stands for, with the targets of those that are links. */
function expand(root: string, source: string): string[] {
  let paths = [''];
  for (const part of posix.join('/', source).split('/').filter(Boolean)) {
    const pattern = /[*?[]/.test(part) && matcher([`/${part}`]);
    const matching = (path: string): string[] =>
      pattern ? namesIn(join(root, path)).filter((name) => pattern.ignores(name)) : [part];
    paths = paths.flatMap((path) => matching(path).map((name) => posix.join(path, name)));
  }
  return paths.flatMap((path) => {
    const real = unlessMissing(() => relative(root, realpathSync(join(root, path))));
    return real === undefined || /^\.\.(?:\/|$)/.test(real) ? [] : [path, real];
  });
}

/** What any of the builders would copy, in order. */
function copiedEntries(dockerfile: string, root: string, sources: string[]): [string, Stats][] {
  const builders = ignoreRules(dockerfile, root);
  const entries = new Map<string, Stats>();
  const visit = (path: string): void => {
    // Every new sandbox changes `.git`, so counting it would build an image for each.
    if (entries.has(path) || path === '.git') return;
    const stat = unlessMissing(() => lstatSync(join(root, path)));
    if (!stat) return;
    const kept = path === '' || builders.some((rules) => !rules.ignores(path));
    if (kept && entries.set(path, stat).size > MAX_ENTRIES) {
      const hint = `List what the image does not need in ${join(root, '.dockerignore')}.`;
      throw new SandboxError('CONTEXT_TOO_LARGE', `${dockerfile} copies more than ${MAX_ENTRIES} files.`, hint);
    }
    if (!stat.isDirectory() || !(kept || builders.some((rules) => rules.mayRestoreIn(path)))) return;
    for (const name of readdirSync(join(root, path))) visit(posix.join(path, name));
  };
  for (const source of sources) expand(root, source).forEach(visit);
  return [...entries].filter(([path]) => path !== '').sort(([a], [b]) => (a < b ? -1 : 1));
}

function fileHash(path: string, buffer: Buffer): string {
  const hash = createHash('sha256');
  const fd = openSync(path, 'r');
  try {
    for (let size = readSync(fd, buffer); size > 0; size = readSync(fd, buffer)) hash.update(buffer.subarray(0, size));
  } finally {
    closeSync(fd);
  }
  return hash.digest('hex');
}

/** A hash of the names, content and execute bits of what a Dockerfile copies. Unchanged files are not read again. */
export function contextDigest(dockerfile: string, sources: string[], context = dirname(dockerfile)): string {
  const root = realpathSync(context);
  const entries = copiedEntries(dockerfile, root, sources);
  const stamp = digest(entries.map(([path, { ino, size, ctimeMs }]) => [path, ino, size, ctimeMs]));
  const memo = statePath('cache', `context-${digest(dockerfile)}.json`);
  const known = readCached<{ stamp: string; content: string }>(memo);
  if (known?.stamp === stamp) return known.content;

  const buffer = Buffer.alloc(1024 * 1024);
  const content = digest(
    entries.map(([path, stat]) => {
      if (stat.isFile()) return [path, stat.mode & 0o100, fileHash(join(root, path), buffer)];
      return [path, stat.isSymbolicLink() && readlinkSync(join(root, path))];
    }),
  );
  // A file can change again within one tick of the clock that stamps it, so only settled ones are remembered.
  if (entries.every(([, stat]) => stat.ctimeMs < Date.now() - 2000)) writeStored(memo, { stamp, content });
  return content;
}
