import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { shortHash } from '../records/names.ts';
import type { Repository } from '../records/record.ts';
import { Git } from '../shared/git.ts';
import type { Unit } from '../shared/git-protocol.ts';
import { isSecretFile } from '../shared/secrets.ts';
import { records } from '../shared/text.ts';
import { statePath } from '../state/home.ts';
import { readCached, writeStored } from '../state/store.ts';

const seenPath = ({ gitDir }: Git): string => statePath('cache', `stash-${shortHash(gitDir)}.json`);

/** The commits in which stashes keep the files that git does not track. */
async function untrackedParts(git: Git): Promise<string[]> {
  if (!['logs/refs/stash', 'reftable'].some((name) => existsSync(join(git.gitDir, name)))) return [];
  const parents = await git.text(['log', '--walk-reflogs', '--no-show-signature', '--format=%P', 'refs/stash', '--'], {
    allowFailure: true,
  });
  return records(parents).flatMap((line) => line.split(' ')[2] ?? []);
}

/**
 * Whether a stash holds files that git does not track. `git stash --all` puts ignored files, such as `.env`, in the
 * store. Which rules ignored them then is not recorded, so any untracked file counts. One that `noteSecretStash` saw
 * counts after it is dropped, until it is pruned.
 */
export async function stashesUntrackedFiles(repo: Repository, unit: Unit): Promise<boolean> {
  const git = new Git(join(repo.commonDir, unit));
  const seen = readCached<{ commits: string[] }>(seenPath(git))?.commits ?? [];
  return (await git.existing(seen)).length > 0 || (await untrackedParts(git)).length > 0;
}

/** Whether a stash holds a file that is ignored, or named as those with keys are. Such a stash is remembered. */
export async function noteSecretStash({ commonDir, root }: Repository): Promise<boolean> {
  const git = new Git(commonDir, root);
  const commits = await untrackedParts(git);
  if (commits.length === 0) return false;
  const listings = await Promise.all(commits.map((commit) => git.text(['ls-tree', '-r', '-z', '--name-only', commit])));
  const input = listings.join('');
  const hasIgnored = async (): Promise<boolean> =>
    (await git.run(['check-ignore', '--no-index', '-z', '--stdin'], { input, allowFailure: true })).exitCode === 0;
  if (!records(input, '\0').some(isSecretFile) && !(await hasIgnored())) return false;
  writeStored(seenPath(git), { commits });
  return true;
}
