import { basename, join } from 'node:path';
import { isolates } from '../backends/index.ts';
import { readsHostStore } from '../git/lend.ts';
import { noteSecretStash } from '../git/stashes.ts';
import { FolderWatch } from '../shared/watch.ts';
import type { FeatureLink } from './features.ts';
import type { Link } from './link.ts';
import { startAgain, stopAtOnce } from './restart.ts';

/**
 * `git stash --all` on the host puts ignored files in the store that the sandbox has mounted. A mount cannot be taken
 * from a running sandbox, so it is stopped, and starts again on a copy of the history.
 */
export function stashLink(link: Link): FeatureLink {
  const { repo, engine } = link.record;
  if (!readsHostStore(link.record) || !isolates(engine)) return {};
  let over = false;
  const check = async (): Promise<void> => {
    if (!(await noteSecretStash(repo)) || over) return;
    over = true;
    await stopAtOnce(link);
    startAgain(link, link.record);
  };
  const look = (): void => void check().catch(console.error);
  const watch = new FolderWatch((path) => ['stash', 'tables.list'].includes(basename(path)) && look());
  for (const folder of ['refs', 'reftable']) watch.add(join(repo.commonDir, folder));
  // One may have been made while the broker was away. A start has looked for itself.
  if (link.record.state === 'running') look();
  return {
    close() {
      over = true;
      watch.close();
    },
  };
}
