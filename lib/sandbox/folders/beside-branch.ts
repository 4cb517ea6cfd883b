import { isolates } from '../backends/index.ts';
import type { Mount } from '../backends/types.ts';
import { loadConfig } from '../config/load.ts';
import { hostMounts } from '../lifecycle/launch.ts';
import { withSandbox } from '../lifecycle/locked.ts';
import { branchMounts } from '../lifecycle/plan.ts';
import { imageFor, preflight, withAnswers } from '../lifecycle/preflight.ts';
import { contextOf, startSandbox } from '../lifecycle/start.ts';
import { policyMounts, underPolicy } from '../policy/feature.ts';
import { checkMounts } from '../policy/mounts.ts';
import type { Operation } from '../progress.ts';
import { foldersOf, type SandboxRecord } from '../records/record.ts';
import { SandboxError } from '../shared/errors.ts';
import { INSIDE } from '../shared/layout.ts';
import type { Prepared, StagePolicy } from './over-folders.ts';
import type { FolderRecord } from './record.ts';
import { requireSharedFiles, type StartedFolder, startOwned } from './start.ts';

/** A second sandbox on a branch's worktree and git directory, under another policy. The first one syncs its commits. */
export async function prepareBeside(
  branch: SandboxRecord,
  { profile, config: overrides, common }: StagePolicy,
): Promise<Prepared> {
  const { repo, options } = branch;
  requireSharedFiles(branch.engine);
  const place = { repoRoot: repo.root, commonDir: repo.commonDir };
  // Flags that were given to `create` must not undo what a profile forbids.
  const settings = { profile: profile ?? options.profile, overrides, underProfile: [options.overrides, common] };
  const config = withAnswers(repo, await loadConfig({ ...place, ...settings }));
  const readOnly = config.policy.read_only_workspace;

  async function start(operation: Operation): Promise<StartedFolder> {
    const context = await contextOf(branch, operation);
    const known = config.backend === branch.config.backend ? branch.engine : undefined;
    // The agents stay in, so that the image is the branch's own unless the profile changes it.
    const forImage = { ...config, services: {}, policy: { ...config.policy, read_only_workspace: false } };
    const setup = await preflight(repo, forImage, context, known);
    const engine = await underPolicy(setup.engine, config);
    requireSharedFiles(engine);
    if (![engine, branch.engine].every(isolates)) {
      const message = 'A second policy on a worktree needs isolation, and the host backend has none.';
      throw new SandboxError('POLICY_UNSUPPORTED', message, 'Use another backend for the sandbox and the profile.');
    }
    const image = await imageFor(setup, context);
    await startSandbox(branch, operation);
    return withSandbox(branch, operation, (main) => {
      const mounts = (record: FolderRecord): Mount[] => {
        const { control } = foldersOf(record);
        const shared = [...branchMounts(main, control), ...hostMounts(main, control)];
        const extra = checkMounts(policyMounts(config), engine);
        return [...shared.map((mount) => (readOnly ? { ...mount, readOnly } : mount)), ...extra];
      };
      const paths = { workspace: INSIDE.workspace, skills: {} };
      const { hostGitConfig } = context;
      return startOwned({ repo, config, engine, image, beside: main.name, hostGitConfig, paths, mounts }, operation);
    });
  }
  return { config, start };
}
