import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Repository } from '../records/record.ts';
import { Git } from '../shared/git.ts';
import type { Unit } from '../shared/git-protocol.ts';
import { records } from '../shared/text.ts';

/**
 * Whether a stash holds files that git does not track. `git stash --all` puts ignored files, such as `.env`, in the
 * store. Which rules ignored them then is not recorded, so any untracked file counts.
 */
export async function stashesUntrackedFiles(repo: Repository, unit: Unit): Promise<boolean> {
  const git = new Git(join(repo.commonDir, unit));
  if (!['logs/refs/stash', 'reftable'].some((name) => existsSync(join(git.gitDir, name)))) return false;
  const parents = await git.text(['log', '--walk-reflogs', '--no-show-signature', '--format=%P', 'refs/stash', '--'], {
    allowFailure: true,
  });
  return records(parents).some((line) => line.split(' ').length > 2);
}
