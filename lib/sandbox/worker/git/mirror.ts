import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { writeAtomic } from '../../shared/atomic-write.ts';
import { namesIn, unlessMissing } from '../../shared/errors.ts';
import type { Git } from '../../shared/git.ts';
import { MIRROR_FILE, MIRRORED_PREFIXES, type Mirror } from '../../shared/git-protocol.ts';
import { isFetching, syncAfterFetches } from './fetches.ts';
import { unreported } from './watch.ts';

/** Each sync reads it, and ten thousand refs take longer to parse than to compare. */
let last: { bytes: Buffer; mirror: Mirror } | undefined;

export function readMirror(git: Git): Readonly<Mirror> {
  try {
    const bytes = readFileSync(join(git.gitDir, MIRROR_FILE));
    if (!last?.bytes.equals(bytes)) last = { bytes, mirror: JSON.parse(bytes.toString()) };
    return last.mirror;
  } catch {
    // With no record, every ref counts as the sandbox's own work, and is kept.
    return { id: null, refs: {} };
  }
}

export function saveMirror(git: Git, mirror: Mirror): void {
  writeAtomic(join(git.gitDir, MIRROR_FILE), JSON.stringify({ ...mirror, version: 1 }));
}

export function readHead(git: Git): string {
  return readFileSync(join(git.gitDir, 'HEAD'), 'utf8')
    .trim()
    .replace(/^ref: /, '');
}

/** Where each checkout inside keeps its HEAD, from the git directory: the workspace, and any that `git worktree` added. */
export function checkouts(git: Git): string[] {
  const added = namesIn(join(git.gitDir, 'worktrees'));
  return ['', ...added.map((name) => `worktrees/${name}`)];
}

/** The branches that are checked out or being rebased. */
function branchesInUse(git: Git): string[] {
  return checkouts(git).flatMap((folder) =>
    ['HEAD', 'rebase-merge/head-name', 'rebase-apply/head-name'].flatMap(
      (name) =>
        unlessMissing(() =>
          readFileSync(join(git.gitDir, folder, name), 'utf8')
            .trim()
            .replace(/^ref: /, ''),
        ) ?? [],
    ),
  );
}

/** Follows the host's refs, but for those that were moved inside or are in use there. */
export async function applyMirror(git: Git, wanted: Mirror, ownRef: string): Promise<void> {
  const { refs: known, shallow } = readMirror(git);
  const next: Mirror = { ...wanted, refs: { ...wanted.refs } };
  // Before the refs, whose history may end at a commit that is new in this list.
  if (wanted.shallow && wanted.shallow !== shallow) writeAtomic(join(git.gitDir, 'shallow'), wanted.shallow);
  if (shallow && !wanted.shallow) rmSync(join(git.gitDir, 'shallow'), { force: true });
  delete next.refs[ownRef];
  const current = await git.refs(...MIRRORED_PREFIXES);
  const inUse = branchesInUse(git);
  const postpone = (ref: string): void => {
    next.id = null;
    if (known[ref]) next.refs[ref] = known[ref];
    else delete next.refs[ref];
  };

  const changes: Record<string, string | null> = {};
  for (const ref of new Set([...Object.keys(known), ...Object.keys(next.refs)])) {
    if (known[ref] === next.refs[ref] || current[ref] === next.refs[ref]) continue;
    const movedInside = current[ref] !== undefined && current[ref] !== known[ref];
    if (movedInside && !ref.startsWith('refs/remotes/')) continue;
    if (inUse.includes(ref)) postpone(ref);
    else changes[ref] = next.refs[ref] ?? null;
  }
  // A fetch inside moves the host's remote-tracking refs first, and fails if it then finds its own moved.
  const tracking = Object.keys(changes).filter((ref) => ref.startsWith('refs/remotes/'));
  if (tracking.length > 0 && isFetching()) {
    for (const ref of tracking) {
      delete changes[ref];
      postpone(ref);
    }
    void syncAfterFetches();
  }
  const paths = [...Object.keys(changes), 'packed-refs'].map((name) => join(git.gitDir, name));
  await unreported(paths, () =>
    git.setRefs(changes, current).catch(async () => {
      // One name that clashes with a branch made inside must not hold up the others.
      const after = await git.refs(...MIRRORED_PREFIXES);
      for (const [ref, oid] of Object.entries(changes)) {
        if ((after[ref] ?? null) !== oid) await git.setRefs({ [ref]: oid }, current).catch(() => postpone(ref));
      }
    }),
  );
  saveMirror(git, next);
}
