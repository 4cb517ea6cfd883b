import { INSIDE } from './layout.ts';

/** Where a setup's writes are noted. A saved result has a folder of each name. */
export const ROOTS = { workspace: INSIDE.workspace, home: INSIDE.home, hooks: `${INSIDE.git}/hooks` };
export type Root = keyof typeof ROOTS;

/** A result on its way in or out, at the top of the worktree, the home and the git directory. */
export const STAGING = '.agent-infra-setup';
export const MANIFEST = 'manifest.json';
/** What was on volumes. As one file it crosses a VM's shared folder quickly. */
export const ARCHIVE = 'volumes.tar';

export interface Manifest {
  /** The paths in the worktree that were new, which must not replace another commit's files. */
  added: string[];
  /** Each a key, a line break and a value. Husky, for one, sets `core.hooksPath`. */
  gitConfig: string[];
}
