import type { Side } from '../git/sync/direction.ts';
import { foldersAbove } from '../shared/file-tree.ts';

/** What is known of a path at which the host's worktree and the sandbox differ. */
export interface Difference {
  path: string;
  /** Which sides have a file there. */
  present: Record<Side, boolean>;
  /** Which sides have changed it since they were last alike, in a way that the other has not taken into account. */
  edited: Record<Side, boolean>;
  /** Whether the host's change is in a commit that the sandbox's branch is about to take. */
  incoming: boolean;
}

/** The side whose file both get. A local edit `stays`, and so do both files of a `clash`. */
export type Verdict = Side | 'stays' | 'clash';

function verdictOf({ edited, incoming }: Difference): Verdict {
  if (!edited.host) return 'sandbox';
  if (edited.sandbox) return 'clash';
  return incoming ? 'host' : 'stays';
}

/**
 * Decides each path. The sandbox's files come over; of the host's, only what was committed goes in. With `keep`, the
 * caller will settle each clash.
 */
export function decide(differences: Difference[], keep?: Side): Map<string, Verdict> {
  const verdicts = new Map(differences.map((one) => [one.path, verdictOf(one)]));
  const files = new Set(differences.filter(({ present }) => present.host || present.sandbox).map(({ path }) => path));
  // Where one side has a file and the other a folder, that file and all below it go the same way or none.
  const groups = new Map<string, string[]>();
  for (const path of files) {
    const top = foldersAbove(path).find((folder) => files.has(folder));
    if (top !== undefined) (groups.get(top) ?? groups.set(top, [top]).get(top))?.push(path);
  }
  for (const group of groups.values()) {
    if (new Set(group.map((path) => verdicts.get(path))).size > 1)
      for (const path of group) verdicts.set(path, 'clash');
  }
  // A clash holds the branch, and files must not go in ahead of their commit.
  if (!keep && [...verdicts.values()].includes('clash')) {
    for (const [path, verdict] of verdicts) if (verdict === 'host') verdicts.set(path, 'stays');
  }
  return verdicts;
}
