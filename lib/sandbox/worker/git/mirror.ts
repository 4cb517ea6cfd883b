import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { writeAtomic } from '../../shared/atomic-write.ts';
import { namesIn, unlessMissing } from '../../shared/errors.ts';
import { changedRefs, type Git, type Refs } from '../../shared/git.ts';
import { MIRROR_FILE, MIRRORED_PREFIXES, type Mirror, type MirrorUpdate } from '../../shared/git-protocol.ts';
import { isFetching, syncAfterFetches } from './fetches.ts';
import { unreported } from './watch.ts';

/** Git is asked for up to this many by name. */
const FEW_REFS = 50;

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
  last = { bytes: Buffer.from(JSON.stringify({ ...mirror, version: 1 })), mirror };
  writeAtomic(join(git.gitDir, MIRROR_FILE), last.bytes);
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

function setOrDelete(refs: Refs, ref: string, oid: string | null | undefined): void {
  if (oid) refs[ref] = oid;
  else delete refs[ref];
}

/** Follows the host's refs, but for those that were moved inside or are in use there. */
async function follow(git: Git, wanted: Omit<MirrorUpdate, 'base'>, ownRef: string): Promise<void> {
  const { refs: known, shallow } = readMirror(git);
  const next: Mirror = { id: wanted.id, shallow: wanted.shallow, refs: { ...known } };
  const names = Object.keys(wanted.changes);
  for (const ref of names) setOrDelete(next.refs, ref, wanted.changes[ref]);
  // Before the refs, whose history may end at a commit that is new in this list.
  if (wanted.shallow && wanted.shallow !== shallow) writeAtomic(join(git.gitDir, 'shallow'), wanted.shallow);
  if (shallow && !wanted.shallow) rmSync(join(git.gitDir, 'shallow'), { force: true });
  delete next.refs[ownRef];
  const look = async (): Promise<Refs> =>
    names.length > 0 ? git.refs(...(names.length > FEW_REFS ? MIRRORED_PREFIXES : names)) : {};
  const current = await look();
  const inUse = branchesInUse(git);
  const postpone = (ref: string): void => {
    next.id = null;
    setOrDelete(next.refs, ref, known[ref]);
  };

  const changes: Record<string, string | null> = {};
  for (const ref of names) {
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
      const after = await look();
      for (const [ref, oid] of Object.entries(changes)) {
        if ((after[ref] ?? null) !== oid) await git.setRefs({ [ref]: oid }, current).catch(() => postpone(ref));
      }
    }),
  );
  saveMirror(git, next);
}

export function applyMirror(git: Git, { refs, ...wanted }: Mirror, ownRef: string): Promise<void> {
  return follow(git, { ...wanted, changes: changedRefs(readMirror(git).refs, refs) }, ownRef);
}

/** Gives `false`, having done nothing, where the update is for another mirror than the one here. */
export async function updateMirror(git: Git, update: MirrorUpdate, ownRef: string): Promise<boolean> {
  if (readMirror(git).id !== update.base) return false;
  await follow(git, update, ownRef);
  return true;
}
