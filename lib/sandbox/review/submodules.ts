import { join } from 'node:path';
import type { SandboxRecord } from '../records/record.ts';
import { GITLINK_MODE, Git } from '../shared/git.ts';
import { records } from '../shared/text.ts';
import type { Change } from './changes.ts';

/**
 * Pins the submodule commits that a merge is about to name and that no branch or tag of the host's holds. The
 * sandbox's own pins go when it expires, and a gitlink does not keep its commit from `gc`.
 */
export async function keepSubmoduleCommits({ repo, submodules }: SandboxRecord, changes: Change[]): Promise<void> {
  const below = async (parent: string, links: Pick<Change, 'path' | 'oid'>[]): Promise<void> => {
    for (const { path, oid } of links) {
      const unit = submodules.find((submodule) => submodule.path === join(parent, path))?.unit;
      if (!unit) continue;
      const git = new Git(join(repo.commonDir, unit), repo.commonDir);
      const unheld = ['rev-list', '-1', oid, '--not', '--branches', '--remotes', '--tags'];
      if (!(await git.text(unheld, { allowFailure: true }))) continue;
      await git.setRefs({ [`refs/agent-infra/merged/${oid}`]: oid });
      const entries = records(await git.text(['ls-tree', '-r', '-z', '--full-tree', oid]), '\0');
      const nested = entries.filter((entry) => entry.startsWith(GITLINK_MODE)).map((entry) => entry.split('\t'));
      await below(
        join(parent, path),
        nested.map(([info = '', name = '']) => ({ path: name, oid: info.split(' ')[2] ?? '' })),
      );
    }
  };
  await below(
    '',
    changes.filter(({ mode }) => mode === GITLINK_MODE),
  );
}
