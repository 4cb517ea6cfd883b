import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { Streamed } from '../../channel/calls.ts';
import { filesInTheWay, fromLatin1, isStorable, nulInput, occupant } from '../../shared/byte-paths.ts';
import type { SavedPart, SaveRequest } from '../../shared/checkpoint-protocol.ts';
import { SandboxError } from '../../shared/errors.ts';
import { GITLINK_MODE, Git } from '../../shared/git.ts';
import { readStatus, type Status, type StatusEntry } from '../../shared/status.ts';
import { readHead } from '../git/mirror.ts';
import {
  gitOfPart,
  listPaths,
  type Manifest,
  makeScratch,
  OPERATION_FILES,
  type PartGit,
  pathsBetween,
  pathsIn,
  readManifest,
  removeAll,
} from './manifest.ts';

async function treeOfFiles(scratch: string, folder: string, paths: string[]): Promise<string> {
  const git = new Git(scratch, folder);
  removeAll(join(scratch, 'index'));
  // With --remove, a file that has just been deleted is no error.
  if (paths.length > 0)
    await git.run(['update-index', '--add', '--remove', '-z', '--stdin'], { input: nulInput(paths) });
  return git.text(['write-tree']);
}

/** The paths that hold a repository now, and a file in a manifest's HEAD. */
async function filesBeneathLinks(git: PartGit, { head }: Manifest, entries: StatusEntry[]): Promise<string[]> {
  const links = new Set(entries.filter(({ gitlink }) => gitlink).map(({ path }) => path));
  const listing = head && links.size > 0 ? await listPaths(git, ['ls-tree', '-r', '-z', head]) : [];
  return listing
    .filter((line) => !line.startsWith(GITLINK_MODE))
    .map((line) => line.slice(line.indexOf('\t') + 1))
    .filter((path) => links.has(path));
}

/** What restoring a manifest would write over, ignored or not. */
async function overwrittenBy(git: PartGit, manifest: string, { head, entries }: Status): Promise<string[]> {
  const wanted = await readManifest(git, manifest);
  const written = [...(await pathsIn(git, wanted.files)), ...(await pathsBetween(git, head, wanted.head, 'AT'))];
  const absent = new Set(wanted.absent);
  const deleted = entries.filter(({ path, exists }) => !exists && !absent.has(path)).map(({ path }) => path);
  const inTheWay = (paths: string[]): string[] => paths.flatMap((path) => filesInTheWay(git.workTree, path));
  const replaced = inTheWay([...written, ...deleted, ...(await filesBeneathLinks(git, wanted, entries))]);
  // Git stores nothing of a `.git`, so no undo could bring it back.
  const nested = replaced.map((path) => /^(.*?)\/\.git(\/|$)/is.exec(path)?.[1]).find(Boolean);
  if (nested) {
    const message = `The rollback would put a file in the place of the repository ${fromLatin1(nested)}.`;
    throw new SandboxError('ROLLBACK_FAILED', message, 'Nothing was changed. Move that away, then roll back again.');
  }
  return [...replaced, ...inTheWay(wanted.absent)];
}

/** Each path is first taken out of the index, since it may have several stages. */
function indexInfo(entries: StatusEntry[], zero: string): string[] {
  const tracked = entries.filter(({ staged }) => staged);
  return [
    ...tracked.map(({ path }) => `0 ${zero}\t${path}`),
    ...tracked.flatMap(({ path, staged = [] }) => staged.map((stage) => `${stage}\t${path}`)),
  ];
}

async function describe(
  git: PartGit,
  scratch: string,
  request: SaveRequest,
): Promise<{ saved: SavedPart; wants: string[] }> {
  const { ownRef, before } = request;
  const { head, entries } = await readStatus(git);
  const ref = readHead(git);
  const changed = entries.filter(({ path, gitlink }) => !path.endsWith('/') && !gitlink);
  const present = new Set(
    [
      ...changed.filter(({ exists }) => exists).map(({ path }) => path),
      ...(before ? await overwrittenBy(git, before, { head, entries }) : []),
    ].filter((path) => isStorable(git.workTree, path)),
  );
  const files = await treeOfFiles(scratch, git.workTree, [...present]);
  const state = git.operation() ? OPERATION_FILES.flatMap((name) => filesInTheWay(git.gitDir, name)) : [];
  const unsaved = changed.filter(({ path }) => !present.has(path));
  const isIgnored = ({ path, staged }: StatusEntry): boolean =>
    staged?.length === 0 && occupant(git.workTree, path)?.path === path && isStorable(git.workTree, path);
  const manifest: Manifest = {
    version: 1,
    head: head ?? null,
    ref: ref === ownRef ? 'own' : ref.startsWith('refs/') ? ref : null,
    ownTip: (ownRef && (ref === ownRef ? head : await git.resolve(ownRef))) || null,
    index: indexInfo(entries, '0'.repeat(files.length)),
    intentToAdd: entries.filter(({ intentToAdd }) => intentToAdd).map(({ path }) => path),
    files,
    absent: unsaved.filter((entry) => !isIgnored(entry)).map(({ path }) => path),
    ignored: unsaved.filter(isIgnored).map(({ path }) => path),
    operation: state.length > 0 ? await treeOfFiles(scratch, git.gitDir, state) : null,
  };
  const oid = await new Git(scratch).text(['hash-object', '-w', '--stdin'], { input: JSON.stringify(manifest) });
  const blobs = entries.flatMap(({ staged = [] }) => staged.filter((stage) => !stage.startsWith(GITLINK_MODE)));
  const wants = [oid, files, manifest.operation, head, manifest.ownTip, ...blobs.map((stage) => stage.split(' ')[1])];
  const skipped = entries
    .filter(({ path }) => path.endsWith('/'))
    .map(({ path }) => join(request.path, fromLatin1(path)));
  return {
    saved: { manifest: oid, head: manifest.head, files: new Set(changed.map(({ path }) => path)).size, skipped },
    wants: wants.flatMap((want) => want ?? []),
  };
}

/** Answers with a `SavedPart` and then its pack, or with null for a submodule that is not there. It changes nothing. */
export async function savePart(request: SaveRequest): Promise<Streamed | null> {
  const git = gitOfPart(request);
  if (request.unit && ![join(git.workTree, '.git'), git.gitDir].every(existsSync)) return null;
  const scratch = makeScratch(git);
  try {
    const { saved, wants } = await describe(git, scratch, request);
    const kept = request.kept ?? saved.head;
    const input = [...wants, ...(kept ? [`^${kept}`] : []), ''].join('\n');
    const env = { GIT_ALTERNATE_OBJECT_DIRECTORIES: JSON.stringify(join(scratch, 'objects')) };
    const args = ['pack-objects', '--quiet', '--revs', '--stdout', '--window=0', '--compression=1'];
    return new Streamed((output) => git.run(args, { input, output, env }).finally(() => removeAll(scratch)), saved);
  } catch (error) {
    removeAll(scratch);
    throw error;
  }
}
