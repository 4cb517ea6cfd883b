import type { Refs } from './git.ts';

/**
 * A repository that is synced: '' for the project itself, or a submodule's git directory relative to the project's,
 * such as `modules/vendor/lib`.
 */
export type Unit = string;

/** What a git directory inside holds that the host did not give it. */
export interface UnitState {
  /** The full name of the branch that is checked out, or null on a detached HEAD. */
  head: string | null;
  operation: string | null;
  /** Branches, tags and notes that were made or moved inside. */
  refs: Refs;
  stashes: string[];
  /** Commits that only HEAD or a reflog reaches. */
  loose: string[];
  /** Staged changes that a sync had to set aside. */
  staged: string[];
  /** The ids of the LFS files stored inside. */
  lfs: string[];
  /** Which set of the host's refs has been applied in full. */
  mirrorId: string | null;
}

/** The host's branches, remote branches and tags, as last copied in. */
export interface Mirror {
  id: string | null;
  refs: Refs;
  /** The commits at which a shallow clone's history ends, as its `shallow` file lists them. */
  shallow?: string;
}

/** What has changed since the mirror whose id is `base`. A ref that has gone is `null`. */
export interface MirrorUpdate extends Omit<Mirror, 'refs'> {
  base: Mirror['id'];
  changes: Record<string, string | null>;
}

/** Where the mirror is recorded, in a git directory inside. */
export const MIRROR_FILE = 'agent-infra/mirror.json';
/** Holds the full name that the sandbox's own branch has inside. */
export const OWN_REF_FILE = 'agent-infra/own-ref';
export const STAGED_PREFIX = 'refs/agent-infra/staged/';
/** The host's tip of the sandbox's own branch, shown inside while the two have diverged. */
export const HOST_TIP_PREFIX = 'refs/remotes/host/';
export const MIRRORED_PREFIXES = ['refs/heads', 'refs/remotes', 'refs/tags'];

/** Where LFS keeps a file, from a git directory. `storage` is the setting `lfs.storage`. */
export function lfsPath(oid: string, storage = 'lfs'): string {
  return `${storage}/objects/${oid.slice(0, 2)}/${oid.slice(2, 4)}/${oid}`;
}
