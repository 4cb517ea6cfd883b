import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Part } from '../../shared/checkpoint-protocol.ts';
import { SandboxError } from '../../shared/errors.ts';
import { Git } from '../../shared/git.ts';
import { INSIDE, ROOT } from '../../shared/layout.ts';
import { records } from '../../shared/text.ts';

/** Only what differs from HEAD is listed, so a checkpoint costs one `git status` however large the tree. Paths are Latin-1. */
export interface Manifest {
  version: 1;
  head: string | null;
  /** The branch that HEAD named, `own` for the sandbox's, which may be renamed. Null when detached. */
  ref: string | null;
  /** Where the sandbox's own branch was. */
  ownTip: string | null;
  /** Input for `update-index --index-info`. */
  index: string[];
  intentToAdd: string[];
  /** A tree of the changed files' exact bytes, and the changed paths that had no file. */
  files: string;
  absent: string[];
  /** Paths of HEAD that were taken out of the index and had an ignored file. */
  ignored: string[];
  /** A tree of the git directory's files for a merge or rebase that was under way. */
  operation: string | null;
}

/** Where git keeps the state of an operation that is under way. */
export const OPERATION_FILES = [
  ...['rebase-merge', 'rebase-apply', 'sequencer', 'REBASE_HEAD', 'CHERRY_PICK_HEAD', 'REVERT_HEAD'],
  ...['MERGE_HEAD', 'MERGE_MSG', 'MERGE_MODE', 'MERGE_AUTOSTASH', 'SQUASH_MSG'],
  ...['BISECT_LOG', 'BISECT_START', 'BISECT_TERMS', 'BISECT_NAMES', 'BISECT_EXPECTED_REV'],
];

const SCRATCH = 'agent-infra-checkpoint-';

export type PartGit = Git & { workTree: string };

export function gitOfPart({ unit, path }: Part): PartGit {
  return new Git(join(INSIDE.git, unit), join(INSIDE.workspace, path)) as PartGit;
}

export async function readManifest(git: Git, oid: string): Promise<Manifest> {
  return JSON.parse(await git.text(['cat-file', 'blob', oid]));
}

export async function listPaths(git: Git, args: string[]): Promise<string[]> {
  return records((await git.run(args, { encoding: 'latin1' })).stdout, '\0');
}

export const pathsIn = (git: Git, tree: string): Promise<string[]> =>
  listPaths(git, ['ls-tree', '-r', '-z', '--name-only', tree]);

/** Stands in for HEAD on a branch with no commit. */
export const emptyTree = (git: Git): Promise<string> => git.text(['hash-object', '-t', 'tree', '/dev/null']);

/** The paths at which two commits differ, in the ways that `only` names. */
export async function pathsBetween(
  git: Git,
  from: string | null | undefined,
  to: string | null,
  only = 'ADMT',
): Promise<string[]> {
  if (from === to) return [];
  const ends = [from ?? (await emptyTree(git)), to ?? (await emptyTree(git))];
  return listPaths(git, [
    'diff-tree',
    '-r',
    '-z',
    '--name-only',
    '--ignore-submodules=all',
    `--diff-filter=${only}`,
    ...ends,
  ]);
}

/** Makes a git directory whose attributes win over the worktree's, so that files go in and out byte for byte. */
export function makeScratch(git: Git): string {
  if (ROOT) throw new SandboxError('POLICY_UNSUPPORTED', 'The host backend has no checkpoints.', 'Commit instead.');
  // The host asks for one thing at a time, so any other is one that was cut short.
  for (const name of readdirSync(git.gitDir)) if (name.startsWith(SCRATCH)) removeAll(join(git.gitDir, name));
  const scratch = mkdtempSync(join(git.gitDir, SCRATCH));
  for (const folder of ['refs', 'objects', 'info']) mkdirSync(join(scratch, folder));
  writeFileSync(join(scratch, 'HEAD'), 'ref: refs/heads/none\n');
  writeFileSync(join(scratch, 'info/attributes'), '* -text -filter -ident -working-tree-encoding\n');
  const sha256 = /objectformat = "?sha256/i.test(readFileSync(join(git.gitDir, 'config'), 'utf8'));
  const format = sha256 ? 'repositoryFormatVersion = 1\n[extensions]\nobjectFormat = sha256\n' : '';
  writeFileSync(join(scratch, 'config'), `[core]\nfileMode = true\nsymlinks = true\n${format}`);
  return scratch;
}

export function removeAll(path: string | Buffer): void {
  rmSync(path, { recursive: true, force: true });
}
