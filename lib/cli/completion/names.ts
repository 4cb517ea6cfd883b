import { locate } from '../../sandbox/records/locate.ts';
import { listRecords, scanRecords } from '../../sandbox/records/store.ts';
import { Git } from '../../sandbox/shared/git.ts';
import { records } from '../../sandbox/shared/text.ts';
import type { Command } from '../command.ts';

/** Branches of the repository that we are in. It reads records and refs, and never waits for an engine. */
export async function branchNames(kind: NonNullable<Command['completes']>): Promise<string[]> {
  const { repo } = await locate('.');
  if (kind !== 'branch') {
    const stored = scanRecords(kind === 'removed' ? 'trash' : 'sandboxes');
    return [...new Set(listRecords(repo, stored).map((record) => record.branch))];
  }
  const refs = await new Git(repo.commonDir).text([
    'for-each-ref',
    '--format=%(refname)',
    'refs/heads',
    'refs/remotes',
  ]);
  // `create` takes a remote's branch by its bare name.
  const names = records(refs).map((ref) => ref.replace(/^refs\/(?:heads|remotes\/[^/]+)\//, ''));
  return [...new Set(names)].filter((name) => name !== 'HEAD');
}

export async function profileNames(): Promise<string[]> {
  const [{ readLayers }, { configPlace }] = await Promise.all([
    import('../../sandbox/config/layers.ts'),
    import('../trusting.ts'),
  ]);
  return (await readLayers((await configPlace()).repoRoot)).profiles;
}
