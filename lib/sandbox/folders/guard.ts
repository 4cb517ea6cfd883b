import { lstatSync, mkdirSync, readdirSync, readlinkSync, realpathSync, renameSync, rmdirSync } from 'node:fs';
import { dirname, join, posix, relative } from 'node:path';
import type { Mount } from '../backends/types.ts';
import { repositoryFile } from '../config/files.ts';
import type { Operation } from '../progress.ts';
import { shortHash } from '../records/names.ts';
import { sandboxFolder } from '../records/record.ts';
import { saveRecordIn } from '../records/store.ts';
import { codeOf, SandboxError } from '../shared/errors.ts';
import { isWithin } from '../shared/host-paths.ts';
import { printable } from '../shared/text.ts';
import { withLock } from '../state/lock.ts';
import { actedOnIn, type Loose } from './acted-on.ts';
import { bytesOf, findGit, type GitPlace } from './find-git.ts';
import { type FolderRecord, folderRecords } from './record.ts';

/** Each is a mount, and bubblewrap takes 9,000 arguments. */
const MAX_REPOSITORIES = 1000;

const lockOf = (folder: string): string => `guard-${shortHash(folder)}`;
const entryAt = (path: string | Buffer): ReturnType<typeof lstatSync> => lstatSync(path, { throwIfNoEntry: false });

function heldByOthers({ name }: FolderRecord): string[] {
  return folderRecords().flatMap((other) => (other.name === name ? [] : (other.guard?.placeholders ?? [])));
}

function cannotGuard(cause: string): SandboxError {
  const hint = 'Use a folder further down, or leave git unprotected (`--writable-git`, or `protectGit: false`).';
  return new SandboxError('CANNOT_PROTECT', printable(cause), hint);
}

/** A mount needs something to lie on. It is an empty folder, which git neither lists nor takes for a repository. */
function holdName(path: string): void {
  try {
    mkdirSync(path);
  } catch (error) {
    // The sandbox is the same user, but could give itself the permission where that user owns the folder.
    const hopeless = codeOf(error) === 'EROFS' || entryAt(dirname(path))?.uid !== process.getuid?.();
    if (codeOf(error) !== 'EEXIST' && !hopeless)
      throw cannotGuard(`${dirname(path)} is not writable (${codeOf(error)}).`);
  }
}

/** Gives the mounts that make git's folders and our settings read-only in a workspace, whether or not they exist. */
export async function raiseGuard(record: FolderRecord, workspace: Mount, { signal }: Operation): Promise<Mount[]> {
  const folder = workspace.source;
  if (isWithin(folder, record.repo.commonDir) && entryAt(join(record.repo.commonDir, 'HEAD')))
    throw cannotGuard(`${folder} is in a git directory.`);
  const [actedOn, { places }] = await Promise.all([actedOnIn(folder, record.repo), findGit(folder, signal)]);
  if (places.length > MAX_REPOSITORIES) throw cannotGuard(`${folder} holds over ${MAX_REPOSITORIES} repositories.`);
  const paths = places.map(({ path }) => bytesOf(path).toString());
  const odd = paths.find((path) => !entryAt(path));
  if (odd) throw cannotGuard(`The name of ${odd} is not UTF-8, so it cannot be mounted.`);
  if (paths.includes(folder)) throw cannotGuard(`${folder} is itself a git directory.`);

  const names = [join(folder, '.git'), repositoryFile(folder)];
  const readOnly = [...new Set([...names, ...paths, ...actedOn.held])];
  const loose = actedOn.loose.filter(({ path }) => !readOnly.some((outer) => isWithin(path, outer)));
  await withLock(lockOf(folder), async () => {
    const shared = heldByOthers(record);
    const placeholders = names.filter((path) => !entryAt(path) || shared.includes(path));
    record.guard = { folder, placeholders, known: places.map(({ identity }) => identity), loose };
    saveRecordIn(sandboxFolder(record.name), record);
    placeholders.forEach(holdName);
  });
  const held = readOnly.filter((path) => entryAt(path)?.isSymbolicLink() === false);
  // A folder that is mounted on itself stays writable, and cannot be renamed.
  return [...new Set([...held, ...actedOn.above])]
    .sort((a, b) => a.length - b.length)
    .filter((path) => !held.some((outer) => outer !== path && isWithin(path, outer)))
    .map((source) => ({
      source,
      target: posix.join(workspace.target, relative(folder, source)),
      readOnly: held.includes(source),
      ours: false,
    }));
}

/** Renames what makes a folder a repository, and gives its old and new path. Nothing is deleted. */
function disarm({ path, kind }: Omit<GitPlace, 'identity'>): [string, string] | undefined {
  const inside = entryAt(bytesOf(path))?.isDirectory() ? readdirSync(bytesOf(path), 'latin1') : undefined;
  // Another sandbox's placeholder.
  if (inside?.length === 0) return undefined;
  const from = kind === 'bare' ? `${path}/${inside?.find((name) => name.toLowerCase() === 'head')}` : path;
  // Another sandbox over this folder may have put a link on the way since.
  if (realpathSync.native(bytesOf(dirname(from)), 'latin1') !== dirname(from)) return undefined;
  let to = `${from}.untrusted`;
  for (let number = 2; entryAt(bytesOf(to)); number++) to = `${from}.untrusted-${number}`;
  renameSync(bytesOf(from), bytesOf(to));
  return [bytesOf(from).toString(), bytesOf(to).toString()];
}

function isChanged({ path, link }: Loose): boolean {
  try {
    return readlinkSync(path) !== link;
  } catch (error) {
    return codeOf(error) !== 'ENOENT' && codeOf(error) !== 'ENOTDIR';
  }
}

/** Once the sandbox has ended. No mount can forbid a name in every subfolder, so new repositories are disarmed here. */
export async function lowerGuard(record: FolderRecord, { onProgress }: Operation): Promise<void> {
  if (!record.guard) return;
  const { folder, known, loose, placeholders } = record.guard;
  const warn = (message: string): void => onProgress?.({ type: 'notice', message: printable(message) });
  const { places, unread } = await findGit(folder);
  await withLock(lockOf(folder), async () => {
    // Deepest first, so that no path has changed by its turn.
    const fresh = places.reverse().filter(({ identity }) => !known.includes(identity));
    const changed = loose.filter(isChanged).map(({ path }) => Buffer.from(path).toString('latin1'));
    for (const place of [...fresh, ...changed.map((path) => ({ path, kind: 'link' as const }))]) {
      try {
        const [from, to] = disarm(place) ?? [];
        if (from)
          warn(`${from} is new, and git would run what it holds. It is now ${to}; rename it back if you trust it.`);
      } catch (error) {
        if (codeOf(error) !== 'ENOENT') unread.push(bytesOf(place.path).toString());
      }
    }
    const needed = heldByOthers(record);
    for (const path of placeholders.filter((each) => !needed.includes(each))) {
      try {
        rmdirSync(path);
      } catch {
        // The user has filled, replaced or removed it.
      }
    }
    // Or two that end together would each leave the placeholders to the other.
    if (placeholders.some((path) => needed.includes(path)))
      saveRecordIn(sandboxFolder(record.name), { ...record, guard: undefined } as FolderRecord);
  });
  const mine = unread.filter((path) => !isOthers(path));
  if (mine.length > 0) warn(`${mine[0]} could not be checked for new repositories. Do not run git in it unseen.`);
}

/** A folder of another user's, such as a database's, is as closed to the sandbox as to us. */
function isOthers(path: string): boolean {
  try {
    return lstatSync(path).uid !== process.getuid?.();
  } catch {
    return false;
  }
}
