import type { Unit } from './git-protocol.ts';

/** The project, with an empty unit and path, or a submodule. */
export interface Part {
  unit: Unit;
  path: string;
}

/** The state of one part. Its pack holds `manifest`, and all that the manifest names and the host's store lacks. */
export interface SavedPart {
  manifest: string;
  head: string | null;
  /** How many paths were not committed. */
  files: number;
  /** Nested repositories, which are neither saved nor removed. */
  skipped: string[];
}

export interface SaveRequest extends Part {
  /** The sandbox's own branch, for the project. */
  ownRef?: string;
  /** A commit that the host keeps for as long as the sandbox. Without one, HEAD is taken to be. */
  kept?: string;
  /** The manifest that is about to be restored. Ignored files that it would overwrite are saved too. */
  before?: string;
}

export interface RestoreRequest extends Part {
  ownRef?: string;
  manifest: string;
}
