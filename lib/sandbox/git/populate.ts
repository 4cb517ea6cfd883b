import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { INCLUDE_REMOTES } from '../git-remotes/feature.ts';
import type { GitConfigEntry } from '../gitconfig/host-config.ts';
import type { Operation } from '../progress.ts';
import { branchRef, foldersOf, type SandboxRecord, type Submodule, worktreeGitDir } from '../records/record.ts';
import { Git } from '../shared/git.ts';
import { copyIndex } from '../shared/move-branch.ts';
import { updateCopiedStore } from './copied-store.ts';
import { shieldGitlinks } from './gitlinks.ts';
import { seedHooks } from './hooks.ts';
import { seedGitDir, seedSparseCheckout } from './seed.ts';
import type { StartingPoint } from './starting-point.ts';
import { checkOutSubmodules } from './submodules.ts';
import { checkOut, registerWorktree } from './worktree.ts';

/** How an index spells a gitlink's mode. Other bytes can look the same, which only costs a closer look. */
const GITLINK_BYTES = Buffer.from([0, 0, 0xe0, 0]);

function upstreamOf({ branch }: SandboxRecord, start: StartingPoint, host: GitConfigEntry[]): GitConfigEntry[] {
  const [remote, merge] = [`branch.${branch}.remote`, `branch.${branch}.merge`];
  // In place of a remote's name, git allows a URL, which may hold a password.
  if (!start.remote) return host.filter(({ key, value }) => (key === remote || key === merge) && !/[:@]/.test(value));
  return [
    { key: remote, value: start.remote },
    { key: merge, value: branchRef({ branch }) },
  ];
}

/** Makes a new sandbox's branch, worktree and private git directory. */
export async function populate(
  record: SandboxRecord,
  start: StartingPoint,
  hostConfig: GitConfigEntry[],
  operation: Operation,
): Promise<Submodule[]> {
  // The guard is written just before the checkout, so no command here need read the user's filters again.
  const git = new Git(worktreeGitDir(record), record.worktree);
  const gitDir = foldersOf(record).git;
  const { commit, refs, remote, notice } = start;
  if (notice) operation.onProgress?.({ type: 'notice', message: notice });
  await registerWorktree(record, hostConfig, start.newBranch ? { from: commit, remote } : undefined);
  await checkOut(git, commit, { signal: operation.signal });
  if (record.copiedUnits.includes('')) await updateCopiedStore(record.repo, '', [commit]);

  const settings = [
    INCLUDE_REMOTES,
    ...upstreamOf(record, start, hostConfig),
    ...seedHooks(record, hostConfig),
    ...seedSparseCheckout(git.gitDir, gitDir, hostConfig),
  ];
  seedGitDir({
    gitDir,
    unit: '',
    hostGitDir: record.repo.commonDir,
    hostConfig,
    ref: branchRef(record),
    commit,
    refs,
    symrefs: start.remoteHeads,
    settings,
  });
  const index = join(git.gitDir, 'index');
  copyIndex(index, join(gitDir, 'index'));
  if (!readFileSync(index).includes(GITLINK_BYTES)) return [];
  await shieldGitlinks(git);
  return checkOutSubmodules(record, git, operation);
}
