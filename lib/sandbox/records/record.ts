import { basename, join } from 'node:path';
import type { Engine, Instance } from '../backends/types.ts';
import type { Config, ConfigInput } from '../config/types.ts';
import { InertGit } from '../git/inert-git.ts';
import type { Git } from '../shared/git.ts';
import type { Unit } from '../shared/git-protocol.ts';
import { statePath } from '../state/home.ts';
import { repositoryName } from './names.ts';

export interface Repository {
  /** The real path of the common git directory. */
  commonDir: string;
  /** The main checkout. A bare repository has none. */
  root?: string;
}

export interface Submodule {
  unit: Unit;
  /** From the top of the worktree. */
  path: string;
}

/** What every sandbox has, with or without git. */
export interface BaseRecord {
  name: string;
  id: string;
  branch?: string;
  keptPrefix?: string;
  /** Whose settings, trust and allowed hosts apply. Outside a repository, the folder stands for both paths. */
  repo: Repository;
  state: 'creating' | 'running' | 'stopped' | 'removing';
  createdAt: string;
  engine: Engine;
  /** The name of its instance, where that was started as a spare. */
  instance?: string;
  image?: string;
  config: Config;
}

export interface SandboxRecord extends BaseRecord {
  /** Its folder. It stays when the branch is renamed or the repository moves, so never derive it from them. */
  name: string;
  /** New with each `create`. */
  id: string;
  branch: string;
  taskId?: string;
  repo: Repository;
  worktree: string;
  /** What was last asked of it. One that is `creating` while nobody holds its lock was interrupted. */
  state: 'creating' | 'running' | 'stopped' | 'removing';
  createdAt: string;
  /** Where the branch stood at first, and whether `create` made it. */
  start: { commit: string; newBranch: boolean };
  /** The ref or commit that its commits are counted from. */
  base: string;
  submodules: Submodule[];
  /** The units that borrow from a copy of the history, and not from the host's own store. */
  copiedUnits: Unit[];
  engine: Engine;
  image?: string;
  /** What it was last started with. */
  config: Config;
  /** The profile and flags that it was created with, which every start applies again. */
  options: { profile?: string; overrides?: ConfigInput };
  /** The file that the sandbox's own `.git` pointer is mounted over. */
  pointerInode?: number;
  /** What git inside called uncommitted when it was stopped with all its commits synced. Absent after a crash. */
  changesAtStop?: string[];
  /** Where the host keeps what was made inside: `refs/sandbox/<branch>-<id>/`. */
  keptPrefix: string;
  /** The branch's name before it was last renamed on the host. */
  renamedFrom?: string;
  /** How the host's side stood at removal. `staged` is a commit of its index. */
  removed?: { at: string; tip?: string; staged?: string };
}

export type Folders = Record<'root' | 'workspace' | 'git' | 'home' | 'control' | 'shareBranch' | 'shareCommon', string>;

/** What a repository's sandboxes have in common. */
export function repositoryFolder({ commonDir }: Repository, ...parts: string[]): string {
  return statePath('repositories', repositoryName(commonDir), ...parts);
}

/** Starts the name of a sandbox without git. That of a branch's sandbox has no underscore. */
export const FOLDER_PREFIX = 'folder_';

export function sandboxFolder(name: string, ...parts: string[]): string {
  return statePath(name.startsWith(FOLDER_PREFIX) ? 'folders' : 'sandboxes', name, ...parts);
}

/** The sandbox can write all but `root` and `control`. */
export function foldersOf({ name, repo }: Pick<SandboxRecord, 'name' | 'repo'>): Folders {
  return {
    root: sandboxFolder(name),
    workspace: sandboxFolder(name, 'workspace'),
    git: sandboxFolder(name, 'git'),
    home: sandboxFolder(name, 'home'),
    control: sandboxFolder(name, 'control'),
    shareBranch: sandboxFolder(name, 'share'),
    shareCommon: repositoryFolder(repo, 'share'),
  };
}

/** Named for the branch as it was at first. A name that followed a rename would lose hold of what is running. */
export function instanceOf(record: BaseRecord): Instance {
  return {
    name: record.instance ?? `ai-${basename(record.keptPrefix ?? record.name)}`,
    folder: sandboxFolder(record.name),
  };
}

/** Equal for engines that are the same daemon or store. */
export function engineKey({ binary, env }: Engine): string {
  return JSON.stringify([binary, env]);
}

export const WORKTREE_PREFIX = 'agent-infra-';

/** Host git for the worktree, from our record and not from the pointer file in it. */
export function worktreeGit(record: SandboxRecord): Git {
  return new InertGit(worktreeGitDir(record), record.worktree, record.config.git.trusted_filters);
}

export function worktreeGitDir({ repo, id }: BaseRecord): string {
  return join(repo.commonDir, 'worktrees', WORKTREE_PREFIX + id);
}

export function branchRef({ branch }: Pick<SandboxRecord, 'branch'>): string {
  return `refs/heads/${branch}`;
}

/** The store of a remote sandbox's uncommitted files. Other sandboxes can read every object in the repository's. */
export function filesFolder({ name }: SandboxRecord): string {
  return sandboxFolder(name, 'files.git');
}
