import { copyFileSync, existsSync, linkSync, readFileSync, renameSync, rmSync, statSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { PassThrough } from 'node:stream';
import { writeAtomic } from './atomic-write.ts';
import { codeOf, SandboxError, unlessMissing } from './errors.ts';
import { BOOKKEEPER, GITLINK_MODE, type Git, PATIENT } from './git.ts';

// Moves a checked-out branch and its index together, and leaves the files alone: both sides share them already. If
// the ref moved without the index, the next commit would silently revert the other side's. So the step is journalled,
// and git's own index lock is a link to the journal: after a crash, nothing can commit until `finishMove` has run, and
// the lock is known to be ours.

export interface Move {
  ref: string;
  from: string;
  to: string;
  /** Staged changes that the move would overwrite are first committed under this ref prefix. */
  stagedPrefix: string;
  /** Keeps git from looking into the nested repositories that the move adds. For the host. */
  shieldGitlinks: boolean;
}

const files = (git: Git): Record<'index' | 'lock' | 'next' | 'journal', string> => ({
  index: join(git.gitDir, 'index'),
  lock: join(git.gitDir, 'index.lock'),
  next: join(git.gitDir, 'index.agent-infra'),
  journal: join(git.gitDir, 'index.journal'),
});

function busy(why: string): SandboxError {
  return new SandboxError('GIT_BUSY', why, 'Sync goes on when that is over. If no git command runs, delete the lock.');
}

/** Copies an index with its time, which git compares with each entry's to notice edits within the same second. */
export function copyIndex(from: string, to: string): void {
  const { atime, mtime } = statSync(from);
  copyFileSync(from, to);
  utimesSync(to, atime, mtime);
}

function holdsLock(git: Git): boolean {
  const { lock, journal } = files(git);
  return unlessMissing(() => statSync(lock).ino === statSync(journal).ino) ?? false;
}

function takeLock(git: Git): void {
  const { lock, journal } = files(git);
  try {
    if (!holdsLock(git)) linkSync(journal, lock);
  } catch (error) {
    throw codeOf(error) === 'EEXIST' ? busy(`Another git command holds ${lock}.`) : error;
  }
}

function release(git: Git): void {
  const { lock, next, journal } = files(git);
  for (const path of [next, `${next}.lock`, ...(holdsLock(git) ? [lock] : []), journal]) rmSync(path, { force: true });
}

/** Builds, aside, the index that keeps what is staged and otherwise follows the move. */
async function buildIndex(git: Git, move: Move): Promise<void> {
  const { index, next } = files(git);
  const env = { GIT_INDEX_FILE: next, ...BOOKKEEPER };
  const update = async (flags: string[], lines: string[]): Promise<unknown> =>
    lines.length > 0 &&
    git.run(['update-index', '-z', ...flags], { env, input: Buffer.from(`${lines.join('\0')}\0`, 'latin1') });

  rmSync(`${next}.lock`, { force: true });
  if (existsSync(index)) copyIndex(index, next);
  else await git.run(['read-tree', move.from], { env });
  const [merged, diff] = await Promise.all([
    git.run(['read-tree', '-m', '-i', move.from, move.to], { env, allowFailure: true }),
    git.run(['diff-tree', '-r', '-z', '--no-renames', '--ignore-submodules=none', move.from, move.to], {
      encoding: 'latin1',
    }),
  ]);
  const changes = [...diff.stdout.matchAll(/:\d+ (\d+) \w+ (\w+) (\w)\0([^\0]*)\0/g)].map(
    ([, mode, oid, status, path = '']) => ({ mode, oid, status, path }),
  );

  if (merged.exitCode !== 0) {
    const tree = await git.text(['write-tree'], { env, allowFailure: true });
    if (!tree) throw busy('The index has unresolved conflicts.');
    const message = 'Changes that were staged when the other side committed to the same files';
    const saved = await git.text(['commit-tree', '--no-gpg-sign', '-p', move.from, '-m', message, tree], { env });
    await git.setRefs({ [`${move.stagedPrefix}${saved}`]: saved });
    await update(
      ['--index-info'],
      changes.map(({ mode, oid, path }) => `${mode} ${oid}\t${path}`),
    );
  }
  if (move.shieldGitlinks) {
    await update(
      ['--assume-unchanged', '--stdin'],
      changes.filter(({ mode }) => mode === GITLINK_MODE).map(({ path }) => path),
    );
  }
  if (existsSync(join(git.gitDir, 'info/sparse-checkout'))) {
    // A file outside the sparse checkout would otherwise look deleted, and `commit -a` would delete it.
    const isAbsent = (path: string): boolean =>
      !existsSync(Buffer.concat([Buffer.from(`${git.workTree}/`), Buffer.from(path, 'latin1')]));
    const absent = changes.filter(({ status, path }) => status !== 'D' && isAbsent(path));
    await update(
      ['--skip-worktree', '--stdin'],
      absent.map(({ path }) => path),
    );
  }
}

/** Completes or drops a move that was interrupted. */
export async function finishMove(git: Git): Promise<void> {
  const { index, next, journal } = files(git);
  const text = unlessMissing(() => readFileSync(journal, 'utf8'));
  if (text === undefined) return;
  // An empty journal is that of a swap, or one that a power cut overtook.
  const move: Move | undefined = text ? JSON.parse(text) : undefined;
  if (move && (await git.resolve(move.ref)) === move.to) {
    takeLock(git);
    await buildIndex(git, move);
    renameSync(next, index);
  }
  release(git);
}

/** Moves the ref, and runs `whileLocked` at the point where git holds its lock and HEAD's and has checked its value. */
async function updateRef(git: Git, { ref, from, to }: Move, whileLocked: () => void): Promise<void> {
  const [input, output] = [new PassThrough(), new PassThrough()];
  const args = [...PATIENT, 'update-ref', '-m', 'agent-infra: sync', '--stdin'];
  const ended = git.run(args, { input, output, env: BOOKKEEPER, allowFailure: true });
  const prepared = new Promise<boolean>((resolve) => {
    let answers = '';
    output.on('data', (chunk: Buffer) => {
      answers += chunk;
      if (answers.includes('prepare: ok')) resolve(true);
    });
  });
  input.write(`start\nupdate ${ref} ${to} ${from}\nprepare\n`);
  try {
    if (await Promise.race([prepared, ended.then(() => false)])) {
      whileLocked();
      input.write('commit\n');
    }
  } finally {
    // Without `commit`, git lets go and changes nothing.
    input.end();
    await ended;
  }
  const { exitCode, stderr } = await ended;
  if (exitCode !== 0) throw busy(stderr.trim());
}

/** Throws GIT_BUSY, having changed nothing, where git is at work or the branch is no longer at `from`. */
export async function moveBranch(git: Git, move: Move): Promise<void> {
  await finishMove(git);
  const { index, next, journal } = files(git);
  writeAtomic(journal, JSON.stringify({ ...move, version: 1 }));
  try {
    takeLock(git);
    await buildIndex(git, move);
    const head = await git.text(['symbolic-ref', '--quiet', 'HEAD'], { allowFailure: true });
    // The index goes first. `git commit` reads HEAD and then the index before it takes any lock: with the new HEAD and
    // the old index it would revert the move, while with the old HEAD git refuses it.
    await updateRef(git, move, () => {
      if (head !== move.ref || git.operation()) throw busy('The branch is being switched, merged or rebased.');
      renameSync(next, index);
    });
  } finally {
    release(git);
  }
}

/** Puts a file in the index's place, unless git is at work or `isCurrent` says no. The lock is held for a moment. */
export function swapIndex(git: Git, from: string, isCurrent: () => boolean): void {
  const { index, journal } = files(git);
  if (existsSync(journal)) return;
  writeAtomic(journal, '');
  try {
    takeLock(git);
    if (isCurrent()) renameSync(from, index);
  } finally {
    release(git);
  }
}
