import type { Devcontainer } from './devcontainer/types.ts';
import type { schema } from './schema.ts';
import type { Filled, Written } from './setting.ts';

/** The settings in force: the TOML's own shape as plain JSON, with defaults filled in and memory in bytes. */
export type Config = Filled<typeof schema> & {
  network: {
    /** The entries of `allow` that the user gave, not the repository. Only these may lead to private addresses. */
    allow_private: string[];
  };
  /** Set where the repository's settings come from a devcontainer.json. */
  devcontainer?: Devcontainer;
};

/** Settings as a file, flags or a library caller give them. */
export type ConfigInput = Written<typeof schema>;

/** Names a repository. */
export interface ConfigPlace {
  /** The main checkout, never a sandbox's worktree. A bare repository has none. */
  repoRoot: string | undefined;
  /** The real path of the common git directory, to which trust belongs. */
  commonDir: string;
}
