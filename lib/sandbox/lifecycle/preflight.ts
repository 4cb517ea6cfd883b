import { type Runtime, resolveRuntimes } from '../../runtimes/index.ts';
import { chooseEngine } from '../backends/choose.ts';
import { backendOf } from '../backends/index.ts';
import { resolveLimits } from '../backends/limits.ts';
import type { Engine } from '../backends/types.ts';
import { loadConfig } from '../config/load.ts';
import type { Config, ConfigInput } from '../config/types.ts';
import { FEATURES, type FeatureContext } from '../features.ts';
import { stashesUntrackedFiles } from '../git/stashes.ts';
import { hostUnits } from '../git/stores.ts';
import type { ImageStep } from '../image/recipe.ts';
import { readAnswers } from '../needs/answers.ts';
import { underPolicy } from '../policy/feature.ts';
import type { Repository, SandboxRecord } from '../records/record.ts';
import { SandboxError } from '../shared/errors.ts';
import type { Unit } from '../shared/git-protocol.ts';
import { isTable } from '../shared/table.ts';

/** What a start needs to know, found without changing anything. */
export interface Setup {
  config: Config;
  engine: Engine;
  runtimes: Runtime[];
  steps: ImageStep[];
  copiedUnits: Unit[];
}

export async function configOf(repo: Repository, options: SandboxRecord['options']): Promise<Config> {
  return withAnswers(repo, await loadConfig({ repoRoot: repo.root, commonDir: repo.commonDir, ...options }));
}

/** Adds the packages that the user agreed to for this repository. */
export function withAnswers(repo: Repository, config: Config): Config {
  config.image.packages = [...new Set([...config.image.packages, ...readAnswers(repo).packages])];
  return config;
}

export function runtimesOf(repo: Repository, config: Config): Runtime[] {
  return resolveRuntimes(config.runtimes, repo.root ?? repo.commonDir);
}

/** The units whose store cannot be mounted: SELinux would need it relabelled, or a stash in it may hold secrets. */
async function unitsToCopy(repo: Repository, config: Config, engine: Engine, context: FeatureContext): Promise<Unit[]> {
  const units = engine.remote ? [] : hostUnits(repo);
  if (config.git.copy_history || (engine.selinux && config.selinux.relabel)) return units;
  const stashed = await Promise.all(units.map((unit) => stashesUntrackedFiles(repo, unit)));
  if (stashed.includes(true)) {
    const message =
      'A stash holds untracked or ignored files, so the sandbox reads a copy of the history that leaves stashes out.';
    context.onProgress?.({ type: 'notice', message });
  }
  return units.filter((_, at) => stashed[at]);
}

/** `known` is the engine of a sandbox that exists. */
export async function preflight(
  repo: Repository,
  config: Config,
  context: FeatureContext,
  known?: Engine,
): Promise<Setup> {
  if (known?.backend === 'host' && config.backend !== 'host') {
    const cause = 'This sandbox is on the host backend, which isolates nothing, and the settings no longer name that.';
    const hint = 'Move it with `ai sandbox rebuild <branch>`, or give `--backend host` again.';
    throw new SandboxError('HOST_NOT_NAMED', cause, hint);
  }
  const runtimes = runtimesOf(repo, config);
  const engine = await underPolicy(known ?? (await chooseEngine(config, context)), config);
  resolveLimits(engine, config.limits);
  const [copiedUnits, steps] = await Promise.all([
    unitsToCopy(repo, config, engine, context),
    Promise.all(FEATURES.map(async (feature) => (await feature.plan?.(config, engine, context)) ?? [])),
  ]);
  return { config, engine, runtimes, steps: steps.flat(), copiedUnits };
}

/** Builds the image if it has to, on a backend that has images. */
export async function imageFor(
  { config, engine, runtimes, steps }: Omit<Setup, 'copiedUnits'>,
  context: Omit<FeatureContext, 'hostGitConfig'>,
): Promise<string | undefined> {
  const backend = backendOf(engine);
  if (!backend.usesImages) return undefined;
  const request = { config, runtimes, steps, refresh: context.refresh };
  if (backend.image) return backend.image(request, context);
  const { ensureImage } = await import('../image/ensure.ts');
  return (await ensureImage(engine, request, context)).id;
}

function mergeInput<T extends object>(before: T | undefined, now: T | undefined): T | undefined {
  if (!before || !now) return now ?? before;
  const merged = Object.entries(now).map(([key, value]) => {
    const old = (before as Record<string, unknown>)[key];
    return [key, isTable(old) && isTable(value) ? mergeInput(old, value) : (value ?? old)];
  });
  return { ...before, ...Object.fromEntries(merged) };
}

/** Flags that are given now win over those given before, key by key. */
export function withOptions(
  { options }: SandboxRecord,
  now: { profile?: string; config?: ConfigInput },
): SandboxRecord['options'] {
  return { profile: now.profile ?? options.profile, overrides: mergeInput(options.overrides, now.config) };
}
