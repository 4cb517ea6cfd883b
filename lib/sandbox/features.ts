import { agentsFeature } from './agents/feature.ts';
import { kubernetesFeature } from './backends/kubernetes/feature.ts';
import type { Engine, Mount } from './backends/types.ts';
import { devcontainerFeature } from './config/devcontainer/feature.ts';
import type { Config } from './config/types.ts';
import { remotesFeature } from './git-remotes/feature.ts';
import { githubFeature } from './git-remotes/github-feature.ts';
import type { GitConfigEntry } from './gitconfig/host-config.ts';
import type { ImageStep } from './image/recipe.ts';
import type { Check } from './lifecycle/verify.ts';
import { prepareNetwork } from './network/prepare.ts';
import { policyFeature } from './policy/feature.ts';
import type { Operation } from './progress.ts';
import type { SandboxRecord } from './records/record.ts';
import { remoteFeature } from './remote/feature.ts';
import { servicesFeature } from './services/feature.ts';
import { signingFeature } from './signing/feature.ts';
import { workspaceFeature } from './workspace/feature.ts';

export interface Contribution {
  mounts?: Mount[];
  /** Never a secret. */
  env?: Record<string, string>;
  gitConfig?: GitConfigEntry[];
  /** Files for the read-only control folder, by relative path. Those that start with `#!` can be run. */
  files?: Record<string, string | Buffer>;
  /** Gives the sandbox a route to the outside. */
  network?: boolean;
}

export interface FeatureContext extends Operation {
  /** What host git uses in this repository. */
  hostGitConfig: GitConfigEntry[];
  /** Set by `rebuild --refresh`. */
  refresh?: boolean;
}

/** What one feature does, in the calling process, for each start of a sandbox. */
export interface Feature {
  /** Before any side effect: refuses what cannot work, and gives layers for the image. */
  plan?(
    config: Config,
    engine: Engine,
    context: FeatureContext,
  ): ImageStep[] | undefined | Promise<ImageStep[] | undefined>;
  /** Before the sandbox is launched. At create, the worktree may not have its files yet, and the image may be a guess. */
  prepare?(record: SandboxRecord, context: FeatureContext): Contribution | Promise<Contribution>;
  /** As soon as its worker answers, for what `started` of other features may need. */
  launched?(record: SandboxRecord, context: FeatureContext): Promise<void>;
  /** Once commands can run in it. A throw fails the start, and the checks are shown in the summary. */
  started?(record: SandboxRecord, context: FeatureContext): Promise<Check[] | undefined>;
  /** When it is rolled back or leaves the trash. A failure is passed over, so `prune` must find what is left. */
  discarded?(record: SandboxRecord): Promise<void>;
}

export const FEATURES: Feature[] = [
  kubernetesFeature,
  agentsFeature,
  remoteFeature,
  { prepare: prepareNetwork },
  policyFeature,
  signingFeature,
  remotesFeature,
  githubFeature,
  workspaceFeature,
  servicesFeature,
  devcontainerFeature,
];

/** Has each feature delete what it keeps for a sandbox outside the sandbox's folder. */
export async function discard(record: SandboxRecord): Promise<void> {
  await Promise.allSettled(FEATURES.map((feature) => feature.discarded?.(record)));
}
