import { lstatSync, type Stats } from 'node:fs';
import { join } from 'node:path';
import type { Operation } from '../progress.ts';
import type { SandboxRecord } from '../records/record.ts';
import { SandboxError, unlessMissing } from '../shared/errors.ts';
import { Git } from '../shared/git.ts';
import { records } from '../shared/text.ts';
import { readUntrusted } from '../state/untrusted-file.ts';
import { callHelper } from './helper.ts';
import type { Copied } from './inside/place.ts';
import { globs } from './key.ts';

const MAX_FILES = 10_000;
const MAX_BYTES = 128 * 1024 ** 2;
const MAX_NAMED = 5;

function tooMuch(what: string): SandboxError {
  const hint = 'Name fewer files, and put large ones in /share/common.';
  return new SandboxError('COPY_TOO_LARGE', `workspace.copy matches more than ${what}.`, hint);
}

const statOf = (root: string, path: string): Stats | undefined => unlessMissing(() => lstatSync(join(root, path)));

/** Brings the ignored files that `workspace.copy` names from the main checkout. Gives how many. */
export async function copyFiles(record: SandboxRecord, replace: boolean, operation: Operation): Promise<number> {
  const { root } = record.repo;
  const patterns = record.config.workspace.copy ?? [];
  if (!root || patterns.length === 0) return 0;
  const report = (paths: unknown[], why: string): void => {
    const names = `${paths.slice(0, MAX_NAMED).join(', ')}${paths.length > MAX_NAMED ? ' and more' : ''}`;
    if (paths.length > 0) operation.onProgress?.({ type: 'notice', message: `Did not copy ${names}: ${why}.` });
  };
  const args = ['ls-files', '-z', '--others', '--ignored', '--exclude-standard', '--', ...globs(patterns)];
  const checkout = new Git(record.repo.commonDir, root);
  const listing = await checkout.text([...args, ':(glob,exclude)**/node_modules/**'], { signal: operation.signal });
  const matched = records(listing, '\0');
  if (matched.length > MAX_FILES) throw tooMuch(`${MAX_FILES} files`);
  if (matched.reduce((sum, path) => sum + (statOf(root, path)?.size ?? 0), 0) > MAX_BYTES) throw tooMuch('128 MiB');

  const files: Copied[] = [];
  const links: string[] = [];
  for (const path of matched) {
    const stat = statOf(root, path);
    // A link could lead to any file of the user's, and only its name was trusted.
    const data = stat?.isFile() ? readUntrusted(root, path, MAX_BYTES) : undefined;
    if (stat && data) files.push({ path, mode: stat.mode & 0o777, base64: data.toString('base64') });
    else links.push(path);
  }
  const unmatched = patterns.filter((path) => !matched.some((found) => `${found}/`.startsWith(`${path}/`)));
  const unignored = unmatched.filter((path) => statOf(root, path) && !statOf(record.worktree, path));
  const answer = files.length > 0 ? await callHelper(record, 'place', { files, replace }, operation) : [];
  const refused = Array.isArray(answer) ? answer : [];
  report(links, 'only regular files are copied, and no symlink');
  report(unignored, 'only files that git ignores are copied, and none from node_modules');
  report(refused, `not ignored on ${record.branch}, so it could be committed`);
  return files.length - refused.length;
}
