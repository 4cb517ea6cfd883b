import { didYouMean } from '../config/suggest.ts';
import type { SandboxRecord } from '../records/record.ts';
import { SandboxError } from '../shared/errors.ts';
import { checkOptions, OPERATION_KINDS, type OptionKinds, POLICY_KINDS } from '../shared/options.ts';
import { type Folders, type Policy, type Prepared, prepareOverFolders, type StagePolicy } from './over-folders.ts';
import { type OwnedOptions, OwnedSandbox } from './owned-handle.ts';

const MAX_STAGES = 32;

function kindsFor(branch: SandboxRecord | undefined): OptionKinds {
  // The mounts' own check reports all their problems at once.
  const folders: OptionKinds = branch ? {} : { folder: 'any', layout: 'any', protectGit: 'boolean' };
  return { ...folders, ...POLICY_KINDS, lazy: 'boolean', whenUnavailable: ['throw', 'refuse'], ...OPERATION_KINDS };
}

export interface FolderSandboxOptions extends Folders, Policy, OwnedOptions {}

export interface PipelineOptions<Stage extends string> extends Folders, Policy, OwnedOptions {
  /** Each stage's policy, over the pipeline's own. The first is current at the start. */
  stages: Record<Stage, Policy>;
}

/** A sandbox under one policy, which ends with this handle or with this process. */
export class FolderSandbox extends OwnedSandbox {}

/** Sandboxes over the same files, one for each distinct policy. Calls go to the current stage's. */
export class Pipeline<Stage extends string = string> extends OwnedSandbox {
  constructor(
    readonly stages: readonly Stage[],
    policies: Prepared[],
    options: OwnedOptions,
  ) {
    super(policies, options);
  }

  get stage(): Stage {
    return this.stages[this.current] as Stage;
  }

  /** Sends later calls to this stage's sandbox. What already runs stays where it is. */
  enter(stage: Stage): void {
    const index = this.stages.indexOf(stage);
    if (index < 0) {
      const message = `There is no stage ${JSON.stringify(stage)}${didYouMean(String(stage), this.stages) || '.'}`;
      throw new SandboxError('UNKNOWN_STAGE', message, `Choose one of ${this.stages.join(', ')}.`);
    }
    this.current = index;
  }
}

/** Over a branch's worktree where one is given, and else over the folders that the options name. */
async function prepare(options: Folders & StagePolicy, cwd: string, branch?: SandboxRecord): Promise<Prepared> {
  return branch
    ? (await import('./beside-branch.ts')).prepareBeside(branch, options)
    : prepareOverFolders(options, cwd);
}

async function ready<T extends OwnedSandbox>(handle: T, { lazy }: OwnedOptions): Promise<T> {
  if (!lazy) await handle.start();
  return handle;
}

export async function folderSandbox(
  options: FolderSandboxOptions,
  cwd: string,
  branch?: SandboxRecord,
): Promise<FolderSandbox> {
  checkOptions(options, kindsFor(branch));
  return ready(new FolderSandbox([await prepare(options, cwd, branch)], options), options);
}

export async function pipeline<Stage extends string>(
  options: PipelineOptions<Stage>,
  cwd: string,
  branch?: SandboxRecord,
): Promise<Pipeline<Stage>> {
  checkOptions(options, { ...kindsFor(branch), stages: 'any' });
  const stages = Object.entries<Policy | undefined>(options.stages ?? {});
  const odd = stages.find(([, policy]) =>
    Object.keys(policy ?? { none: 0 }).some((key) => key !== 'profile' && key !== 'config'),
  );
  if (odd || stages.length === 0 || stages.length > MAX_STAGES) {
    const message = odd
      ? `The stage ${JSON.stringify(odd[0])} is not { profile, config }.`
      : `A pipeline has 1 to ${MAX_STAGES} stages.`;
    throw new SandboxError(
      'INVALID_STAGES',
      message,
      "Give one such as { test: { config: { network: { mode: 'none' } } } }.",
    );
  }
  const policies = stages.map(([, { profile = options.profile, config } = {}]) =>
    prepare({ ...options, profile, config, common: options.config }, cwd, branch),
  );
  const names = stages.map(([name]) => name as Stage);
  return ready(new Pipeline(names, await Promise.all(policies), options), options);
}
