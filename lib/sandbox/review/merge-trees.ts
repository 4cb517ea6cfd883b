import type { Repository } from '../records/record.ts';
import { SandboxError } from '../shared/errors.ts';
import { Git } from '../shared/git.ts';
import type { RunOptions } from '../shared/run.ts';
import { records } from '../shared/text.ts';

/** The first that merges without a checkout. */
export const MERGING_GIT = '2.38';

export interface MergedTree {
  tree: string;
  /** Absent for a clean merge. A conflict over a renamed folder can have no path. */
  conflicts?: string[];
}

/** Merges two commits without touching a checkout. Attributes, such as `merge=union`, are the main checkout's. */
export async function mergeTrees(
  { commonDir, root }: Repository,
  inert: string[],
  [ours, theirs]: [string, string],
  options: RunOptions = {},
): Promise<MergedTree> {
  const args = [...inert, 'merge-tree', '--write-tree', '--name-only', '--no-messages', '-z', ours, theirs];
  const { exitCode, stdout, stderr } = await new Git(commonDir, root).run(args, { ...options, allowFailure: true });
  const [tree, ...paths] = records(stdout, '\0');
  if (exitCode === 129) {
    throw new SandboxError('GIT_TOO_OLD', `This merge needs git ${MERGING_GIT} or newer.`, 'Install that.');
  }
  if (exitCode > 1 || !tree) {
    throw new SandboxError(
      'MERGE_FAILED',
      `Git could not merge: ${stderr.trim()}`,
      'Nothing was changed. Check the target branch.',
    );
  }
  return { tree, conflicts: exitCode === 1 ? [...new Set(paths)] : undefined };
}
