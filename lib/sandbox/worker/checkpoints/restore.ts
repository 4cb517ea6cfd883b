import { existsSync, mkdirSync, rmdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { bytePath, nulInput, occupant } from '../../shared/byte-paths.ts';
import type { RestoreRequest } from '../../shared/checkpoint-protocol.ts';
import { BOOKKEEPER, Git, PATIENT } from '../../shared/git.ts';
import { readStatus } from '../../shared/status.ts';
import {
  emptyTree,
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

async function writeFiles(git: Git, tree: string, folder: string): Promise<void> {
  const scratch = makeScratch(git);
  const options = { env: { GIT_OBJECT_DIRECTORY: join(git.gitDir, 'objects') } };
  try {
    await new Git(scratch, folder).run(['read-tree', tree], options);
    await new Git(scratch, folder).run(['checkout-index', '--all', '--force'], options);
  } finally {
    removeAll(scratch);
  }
}

/** Deletes a file, and the folders that this leaves empty. */
function deleteFile(root: string, path: string): void {
  const found = occupant(root, path);
  if (found?.path !== path || found.stat.isDirectory()) return;
  removeAll(bytePath(root, path));
  try {
    for (let folder = dirname(path); folder !== '.'; folder = dirname(folder)) rmdirSync(bytePath(root, folder));
  } catch {
    // It has other files.
  }
}

async function restoreFiles(git: PartGit, manifest: Manifest): Promise<void> {
  const feed = async (args: string[], lines: string[]): Promise<unknown> =>
    lines.length > 0 && git.run(['--literal-pathspecs', ...args], { input: nulInput(lines) });
  const { head, entries } = await readStatus(git);
  const touched = new Set([...entries.map(({ path }) => path), ...(await pathsBetween(git, head, manifest.head))]);
  const saved = new Set(await pathsIn(git, manifest.files));
  const listed = new Set([...saved, ...manifest.absent, ...manifest.ignored]);

  await git.run(['read-tree', '--reset', manifest.head ?? (await emptyTree(git))]);
  // `S` marks what a sparse checkout leaves out.
  const tracked = (await listPaths(git, ['ls-files', '-z', '-t']))
    .filter((line) => !line.startsWith('S'))
    .map((line) => line.slice(2));
  for (const path of manifest.absent) deleteFile(git.workTree, path);
  await feed(
    ['checkout-index', '--force', '--index', '-z', '--stdin'],
    tracked.filter((path) => touched.has(path) && !listed.has(path)),
  );
  await writeFiles(git, manifest.files, git.workTree);
  await feed(['update-index', '-z', '--index-info'], manifest.index);
  await feed(
    ['add', '--intent-to-add', '--force', '--pathspec-from-file=-', '--pathspec-file-nul'],
    manifest.intentToAdd,
  );

  // A file goes only if git saw it before, so that the undo has it, and sees it under the restored ignore rules too.
  for (const path of await listPaths(git, ['ls-files', '-z', '--others', '--exclude-standard'])) {
    if (touched.has(path) && !saved.has(path)) deleteFile(git.workTree, path);
  }
}

async function restoreHead(git: Git, { head, ref, ownTip }: Manifest, ownRef: string | undefined): Promise<void> {
  const update = (...args: string[]): Promise<unknown> =>
    git.run([...PATIENT, 'update-ref', '-m', 'agent-infra: rollback', ...args], { env: BOOKKEEPER });
  const branch = ref === 'own' ? ownRef : ref;
  if (ownRef && ownTip) await update(ownRef, ownTip);
  if (head && ref !== 'own') await update('--no-deref', branch ?? 'HEAD', head);
  if (branch) await git.run(['symbolic-ref', 'HEAD', branch]);
}

/** Puts a part back as a manifest has it. Its pack has been loaded. Running it again finishes one that was cut short. */
export async function restorePart(request: RestoreRequest): Promise<void> {
  const git = gitOfPart(request);
  const manifest = await readManifest(git, request.manifest);
  if (request.unit && !existsSync(join(git.workTree, '.git'))) {
    mkdirSync(git.workTree, { recursive: true });
    writeFileSync(join(git.workTree, '.git'), `gitdir: ${git.gitDir}\n`);
  }
  await restoreFiles(git, manifest);
  if (manifest.operation || git.operation()) for (const name of OPERATION_FILES) removeAll(join(git.gitDir, name));
  if (manifest.operation) await writeFiles(git, manifest.operation, git.gitDir);
  await restoreHead(git, manifest, request.ownRef);
}
