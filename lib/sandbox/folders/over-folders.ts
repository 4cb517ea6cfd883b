import { chooseEngine } from '../backends/choose.ts';
import { backendOf, isolates } from '../backends/index.ts';
import { resolveLimits } from '../backends/limits.ts';
import type { Engine, Mount } from '../backends/types.ts';
import { loadConfig } from '../config/load.ts';
import type { Config, ConfigInput } from '../config/types.ts';
import { policyMounts, underPolicy } from '../policy/feature.ts';
import { checkMounts, type WantedMount } from '../policy/mounts.ts';
import type { Operation } from '../progress.ts';
import { settingsPlace } from '../records/locate.ts';
import type { Repository } from '../records/record.ts';
import { INSIDE } from '../shared/layout.ts';
import { statePath } from '../state/home.ts';
import { raiseGuard } from './guard.ts';
import { fromFolder, type Layout, pathsOf, readLayout } from './layout.ts';
import { requireSharedFiles, type Site, type StartedFolder, startOwned } from './start.ts';

export interface Folders {
  /** Any folder, as /workspace. Its settings, or those of the repository that it is in, apply. */
  folder?: string;
  layout?: Layout;
  /** With `false`, the sandbox can change `.git` and `.agent-infra.toml` in `folder`, and so what the host later runs. */
  protectGit?: boolean;
}

export interface Policy {
  profile?: string;
  /** Settings that win over the files. */
  config?: ConfigInput;
}

export interface StagePolicy extends Policy {
  /** The settings of the whole pipeline, which a stage's profile wins over. */
  common?: ConfigInput;
}

/** A policy that was found sound, with nothing started yet. */
export interface Prepared {
  config: Config;
  start(operation: Operation & Pick<Site, 'oneCommand'>): Promise<StartedFolder>;
}

function wantedOf({ folder, layout }: Folders, cwd: string): { mounts: WantedMount[]; problems: string[] } {
  const { mounts = [], problems = [] } = layout === undefined ? {} : readLayout(layout, cwd);
  if (folder === undefined)
    return { mounts, problems: layout === undefined ? ['Give `folder`, `layout`, or both'] : problems };
  if (typeof folder !== 'string' || !folder) return { mounts, problems: ['folder: must be a path', ...problems] };
  const workspace = { label: 'folder', target: INSIDE.workspace, writable: true, folder: true, workspace: true };
  return { mounts: [{ ...workspace, source: fromFolder(cwd, folder) }, ...mounts], problems };
}

async function imageOf(
  engine: Engine,
  config: Config,
  repo: Repository,
  operation: Operation,
): Promise<string | undefined> {
  if (!backendOf(engine).usesImages) return undefined;
  const { imageFor, runtimesOf } = await import('../lifecycle/preflight.ts');
  return imageFor({ config, engine, runtimes: runtimesOf(repo, config), steps: [] }, operation);
}

/** Reads the settings and checks the mounts of a sandbox over folders. Relative paths are from `cwd`. */
export async function prepareOverFolders(options: Folders & StagePolicy, cwd: string): Promise<Prepared> {
  const own = wantedOf(options, cwd);
  // The folder is checked before its settings are read.
  const [first] = checkMounts(own.mounts, undefined, own.problems);
  const repo = first && options.folder ? await settingsPlace(first.source) : { commonDir: statePath('folders') };
  const { profile, config: overrides, common } = options;
  const config = await loadConfig({
    repoRoot: repo.root,
    commonDir: repo.commonDir,
    profile,
    overrides,
    underProfile: [common],
    offline: true,
  });
  const wanted = [...own.mounts, ...policyMounts(config)].map((mount) =>
    mount.workspace ? { ...mount, writable: !config.policy.read_only_workspace } : mount,
  );

  async function start({ oneCommand, ...operation }: Parameters<Prepared['start']>[0]): Promise<StartedFolder> {
    const chosen = await chooseEngine(config, operation);
    requireSharedFiles(chosen);
    const engine = await underPolicy(chosen, config);
    resolveLimits(engine, config.limits);
    const mounts = checkMounts(wanted, engine).map((mount) =>
      isolates(engine) ? mount : { ...mount, target: mount.source },
    );
    const paths = pathsOf(wanted.map(({ label }, at) => [label, (mounts[at] as Mount).target]));
    const guarded =
      options.folder && options.protectGit !== false && isolates(engine) && !mounts[0]?.readOnly && mounts[0];
    const image = await imageOf(engine, config, repo, operation);
    return startOwned(
      {
        repo,
        config,
        engine,
        image,
        paths,
        oneCommand,
        mounts: async (record) => [...mounts, ...(guarded ? await raiseGuard(record, guarded, operation) : [])],
      },
      operation,
    );
  }
  return { config, start };
}
