import { readdirSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { join, posix, relative } from 'node:path';
import type { Repository } from '../records/record.ts';
import { foldPath } from './flag-rules.ts';

// A hook that stays as it is still runs the branch's code, if the branch changes the script that the hook calls.

/** The files that run what they name without being asked to. */
export const CALLERS = [
  String.raw`(\.husky|\.githooks|\.git-hooks|\.hooks|\.github/workflows)/[^/\0]+`,
  String.raw`(\.vscode|\.claude|\.codex|\.gemini|\.cursor)/(settings|tasks|hooks|mcp|config)\.(json|toml)`,
  String.raw`\.?lefthook\.ya?ml|\.pre-commit-config\.yaml|\.gitlab-ci\.yml|\.envrc|\.?mise\.toml|\.mcp\.json|package\.json`,
].join('|');

const INSTALL_SCRIPT = /^(pre|post)?(install|prepare)$|^prepublish$/;
const SCRIPT_ENDING = /\.((ba|z)?sh|[cm]?[jt]s|py|rb|pl|php|ps1)$/;
const MAX_HOOK_BYTES = 64 * 1024;

const wordsIn = (text: string): string[] => text.replace(/\$\{?\w+\}?/g, ' ').match(/[\p{L}\p{N}_@./+-]+/gu) ?? [];

/** What an install runs of a package's scripts, by way of others too. */
function installCommands(text: string): string {
  try {
    const scripts = new Map<string, string>(Object.entries(JSON.parse(text.trim()).scripts));
    const run = new Set([...scripts.keys()].filter((name) => INSTALL_SCRIPT.test(name)));
    for (const name of run) for (const word of scripts.get(name)?.split(/[\s;&|"']+/) ?? []) run.add(word);
    return [...run].map((name) => scripts.get(name) ?? '').join('\n');
  } catch {
    // Nothing installs from it.
    return '';
  }
}

/** The folded paths that a caller's text may name, from its own folder, its project's or the top. */
export function pathsCalledBy(caller: string, text: string): string[] {
  const folder = posix.dirname(caller);
  const isPackage = posix.basename(caller) === 'package.json';
  const words = wordsIn(isPackage ? installCommands(text) : text).filter((word) => /[./]/.test(word));
  const starts = isPackage ? [folder] : [folder, folder.replace(/(^|\/)\.[^/]+$/, ''), ''];
  return [...new Set(words.flatMap((word) => starts.map((start) => foldPath(posix.join('.', start, word)))))];
}

/** Which caller names a file, if that is a script. `node scripts/setup` leaves the ending out. */
export function callerOf(called: Map<string, string>, path: string, mode: string): string | undefined {
  const folded = foldPath(path);
  if (mode === '100644' && !SCRIPT_ENDING.test(folded)) return undefined;
  return called.get(folded) ?? called.get(folded.replace(SCRIPT_ENDING, ''));
}

function realOrNone(path: string): string | undefined {
  try {
    return realpathSync(path);
  } catch {
    return undefined;
  }
}

/** The places in the checkout that `.git/hooks` or a hook in it is a link to, and the paths that those hooks name. */
export function ownHooks({ commonDir, root }: Repository): { linked: string[]; called: [string, string][] } {
  const folder = realOrNone(join(commonDir, 'hooks'));
  if (!root || !folder || !statSync(folder).isDirectory()) return { linked: [], called: [] };
  const hooks = readdirSync(folder)
    .filter((name) => !name.includes('.'))
    .flatMap((name) => {
      const file = realOrNone(join(folder, name));
      return file && statSync(file).isFile() ? { name: `.git/hooks/${name}`, file } : [];
    });
  const called = hooks
    .filter(({ file }) => statSync(file).size <= MAX_HOOK_BYTES)
    .flatMap(({ name, file }) =>
      pathsCalledBy(relative(root, file), readFileSync(file, 'utf8').replaceAll(`${root}/`, './')).map(
        (path): [string, string] => [path, name],
      ),
    );
  return { linked: [folder, ...hooks.map(({ file }) => file)].map((path) => relative(root, path)), called };
}
