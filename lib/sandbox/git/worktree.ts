import {
  closeSync,
  constants,
  existsSync,
  lstatSync,
  mkdirSync,
  openSync,
  realpathSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import type { GitConfigEntry } from '../gitconfig/host-config.ts';
import { repositoryName } from '../records/names.ts';
import {
  branchRef,
  type Repository,
  type SandboxRecord,
  sandboxFolder,
  WORKTREE_PREFIX,
  worktreeGit,
} from '../records/record.ts';
import { writeAtomic } from '../shared/atomic-write.ts';
import { namesIn, unlessMissing } from '../shared/errors.ts';
import { Git, PATIENT } from '../shared/git.ts';
import { withLock } from '../state/lock.ts';
import { readUntrusted } from '../state/untrusted-file.ts';
import { branchBusy } from './busy.ts';
import { guardWorktreeConfig, installGuard, removeGuard } from './guard.ts';

/** Git gives up on a locked config at once, and on another worktree that is half made. */
export function withRepositoryLock<T>(repo: Repository, work: () => Promise<T>): Promise<T> {
  return withLock(`repository-${repositoryName(repo.commonDir)}`, work);
}

const pointerPath = (record: SandboxRecord): string => join(record.worktree, '.git');
const pointerText = (record: SandboxRecord): string => `gitdir: ${worktreeGit(record).gitDir}\n`;

export function pointerInode(record: SandboxRecord): number | undefined {
  return unlessMissing(() => lstatSync(pointerPath(record)).ino);
}

function pointerIsSound(record: SandboxRecord): boolean {
  try {
    return readUntrusted(record.worktree, '.git', 8192)?.toString() === pointerText(record);
  } catch {
    return false;
  }
}

/** Makes the worktree's `.git` the file that it should be. Only while nothing runs in the sandbox. */
export function repairPointer(record: SandboxRecord): void {
  if (pointerIsSound(record)) return;
  mkdirSync(record.worktree, { recursive: true });
  rmSync(pointerPath(record), { recursive: true, force: true });
  writeFileSync(pointerPath(record), pointerText(record), { flag: 'wx' });
}

/** Points the worktree at its repository's new place. In place, since a new file would detach the mount over it. */
export function redirectPointer(record: SandboxRecord): void {
  if (record.pointerInode === undefined || pointerInode(record) !== record.pointerInode) return;
  const file = openSync(pointerPath(record), constants.O_WRONLY | constants.O_TRUNC | constants.O_NOFOLLOW);
  try {
    writeFileSync(file, pointerText(record));
  } finally {
    closeSync(file);
  }
}

/** Git's `--track` refuses a branch that the remote's refspec leaves out, as it does in a shallow clone. */
async function track(record: SandboxRecord, remote: string): Promise<void> {
  const git = new Git(record.repo.commonDir);
  await git.run(['config', '--local', `branch.${record.branch}.remote`, remote]);
  await git.run(['config', '--local', `branch.${record.branch}.merge`, branchRef(record)]);
}

/**
 * Registers the worktree, with no files yet. Git wants an empty folder and names the worktree after it, while ours may
 * be mounted already and the guard matches by name. So it is made beside ours and then pointed there.
 */
export function registerWorktree(
  record: SandboxRecord,
  host: GitConfigEntry[],
  create?: { from: string; remote?: string },
): Promise<void> {
  const { branch, repo } = record;
  const aside = sandboxFolder(record.name, WORKTREE_PREFIX + record.id);
  const target = create ? ['--no-track', '-b', branch, '--', aside, create.from] : ['--', aside, branch];
  return withRepositoryLock(repo, async () => {
    await installGuard(record, host);
    try {
      const args = [
        '-c',
        'worktree.useRelativePaths=false',
        // A rename is recognised by the reflog, which a bare repository does not keep by itself.
        ...['-c', 'core.logAllRefUpdates=true'],
        ...PATIENT,
        'worktree',
        'add',
        '--quiet',
        '--no-checkout',
        '--lock',
      ];
      await new Git(repo.commonDir).run([...args, ...target]);
    } catch (error) {
      // Only now does git tell of a branch that another checkout is rebasing or bisecting.
      const checkout = /is already (?:checked out|used by worktree) at '(.*)'/.exec((error as Error).message)?.[1];
      throw checkout ? branchBusy(repo, branch, checkout) : error;
    } finally {
      rmSync(aside, { recursive: true, force: true });
    }
    const { gitDir } = worktreeGit(record);
    writeAtomic(join(gitDir, 'gitdir'), `${join(realpathSync(record.worktree), '.git')}\n`, { mode: 0o644 });
    writeFileSync(join(gitDir, 'locked'), 'agent-infra sandbox; remove it with `ai sandbox rm`\n');
    guardWorktreeConfig(record);
    if (create?.remote) await track(record, create.remote);
  });
}

/** Fills an empty worktree. */
export async function checkOut(
  git: Git,
  commit: string,
  options: { signal?: AbortSignal; env?: NodeJS.ProcessEnv } = {},
): Promise<void> {
  const parallel = ['-c', 'checkout.workers=0', '-c', 'checkout.thresholdForParallelism=2000'];
  await git.run([...parallel, 'read-tree', '--reset', '-u', commit], options);
}

export function isRegistered(record: SandboxRecord): boolean {
  return existsSync(join(worktreeGit(record).gitDir, 'HEAD'));
}

/** Makes the repository forget the worktree, whose files are left alone. The guard goes with the last one. */
export function unregisterWorktree(record: SandboxRecord): Promise<void> {
  return withRepositoryLock(record.repo, async () => {
    if (!existsSync(record.repo.commonDir)) return;
    rmSync(worktreeGit(record).gitDir, { recursive: true, force: true });
    const left = namesIn(join(record.repo.commonDir, 'worktrees'));
    if (!left.some((name) => name.startsWith(WORKTREE_PREFIX))) await removeGuard(record.repo);
  });
}
