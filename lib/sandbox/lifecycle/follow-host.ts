import { existsSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { callIfRunning } from '../broker/client.ts';
import { execInSandbox } from '../exec/collect.ts';
import { installGuard } from '../git/guard.ts';
import { recordRename } from '../git/renamed.ts';
import { redirectPointer, withRepositoryLock } from '../git/worktree.ts';
import { readHostGitConfig } from '../gitconfig/host-config.ts';
import { hasMovedTo, mayBeRenamed } from '../records/drift.ts';
import { mainCheckout, type Place } from '../records/locate.ts';
import { branchRef, type Repository, repositoryFolder, type SandboxRecord } from '../records/record.ts';
import { listRecords, readRecord, saveRecord } from '../records/store.ts';
import { namesIn } from '../shared/errors.ts';
import { Git } from '../shared/git.ts';
import { makePrivateFolder } from '../state/home.ts';
import { withLock } from '../state/lock.ts';
import { halt } from './halt.ts';
import { sandboxLock } from './locked.ts';

/** Takes along what the repository's sandboxes share. */
export function moveSharedFolders(from: Repository, to: Repository): void {
  for (const part of namesIn(repositoryFolder(from))) {
    const target = join(makePrivateFolder(repositoryFolder(to)), part);
    if (!existsSync(target)) renameSync(repositoryFolder(from, part), target);
  }
}

/** Mounts follow a folder that is renamed, but not one that is copied to another disk and deleted. */
async function stillReadsHistory(record: SandboxRecord): Promise<boolean> {
  const argv = ['git', 'cat-file', '-e', record.start.commit];
  const result = await execInSandbox(record, { argv, timeoutMs: 10_000, maxOutputBytes: 1024 }).catch(() => undefined);
  return result?.exitCode === 0;
}

async function relocate(name: string, repo: Repository): Promise<void> {
  const before = readRecord(name);
  if (!before || !hasMovedTo(before, repo)) return;
  const record = { ...before, repo };
  const hostConfig = await readHostGitConfig(repo.commonDir);
  await withRepositoryLock(repo, () => {
    moveSharedFolders(before.repo, repo);
    return installGuard(record, hostConfig);
  });
  redirectPointer(record);
  saveRecord(record);
  await callIfRunning('reread', { name });
  // The next command starts it again.
  if (record.state === 'running' && !(await stillReadsHistory(record))) await halt(record, 'stop').catch(() => {});
}

/** Has sandboxes follow a repository that moved and branches that were renamed. What runs in them goes on. */
export async function followHost(place: Place, moved: SandboxRecord[]): Promise<void> {
  const repo = moved.length > 0 ? await mainCheckout(place) : place.repo;
  await Promise.all(moved.map(({ name }) => withLock(sandboxLock(name), () => relocate(name, repo))));

  const suspects = listRecords(repo).filter((record) => record.state !== 'creating' && mayBeRenamed(record));
  const branches = suspects.length > 0 ? await new Git(repo.commonDir).refs(...suspects.map(branchRef)) : {};
  for (const { name } of suspects.filter((record) => !branches[branchRef(record)])) {
    await withLock(sandboxLock(name), () => recordRename(name));
    await callIfRunning('reread', { name });
  }
}
