import { randomBytes } from 'node:crypto';
import { existsSync } from 'node:fs';
import type { ConfigInput } from '../config/types.ts';
import type { FeatureContext } from '../features.ts';
import { populate } from '../git/populate.ts';
import { isBranchName } from '../git/ref-name.ts';
import { findStartingPoint, type StartingPoint } from '../git/starting-point.ts';
import { keepStateOutOfGit } from '../git/state-folder.ts';
import { pointerInode, repairPointer } from '../git/worktree.ts';
import { readHostGitConfig } from '../gitconfig/host-config.ts';
import type { Operation } from '../progress.ts';
import { isSandboxOf, nameForBranch, recordOfBranch, resolveTarget, type Target } from '../records/find.ts';
import { locate, mainCheckout, type Place } from '../records/locate.ts';
import { slug } from '../records/names.ts';
import { foldersOf, type SandboxRecord, type Submodule, sandboxFolder } from '../records/record.ts';
import { readRecord, saveRecord } from '../records/store.ts';
import { allSettled } from '../shared/concurrency.ts';
import { SandboxError } from '../shared/errors.ts';
import { findSpare, takeSpare } from '../spare/take.ts';
import { withLock } from '../state/lock.ts';
import { type Furnished, furnish } from '../workspace/feature.ts';
import { makeFolders } from './control-files.ts';
import { launch, markRunning } from './launch.ts';
import { sandboxLock } from './locked.ts';
import { configOf, imageFor, preflight, type Setup } from './preflight.ts';
import { linkTasks } from './tasks-share.ts';
import { type Check, checkWorkspace, verify } from './verify.ts';

export interface CreateOptions extends Operation {
  /** Any folder in the repository. */
  repo: string;
  /** A branch, or a task id. */
  branch: string;
  /** Where a new branch starts. Defaults to HEAD. */
  base?: string;
  profile?: string;
  /** Settings that win over the files, at this start and each later one. */
  config?: ConfigInput;
  /** Refuses a running sandbox whose network or policy is not what `profile` and `config` ask for. */
  strict?: boolean;
}

export interface Created {
  record: SandboxRecord;
  checks: Check[];
  reused: boolean;
}

function newRecord(
  given: Pick<SandboxRecord, 'name' | 'repo' | 'branch' | 'taskId' | 'image' | 'options'>,
  { commit, newBranch, base }: StartingPoint,
  { engine, config, copiedUnits }: Setup,
): SandboxRecord {
  const id = randomBytes(4).toString('hex');
  return {
    ...given,
    id,
    worktree: foldersOf(given).workspace,
    state: 'creating',
    createdAt: new Date().toISOString(),
    start: { commit, newBranch },
    base,
    submodules: [],
    copiedUnits,
    keptPrefix: `refs/sandbox/${slug(given.branch, 28)}-${id}/`,
    engine,
    config,
  };
}

async function createNew(place: Place, name: string, target: Target, options: CreateOptions): Promise<Created> {
  const { repo } = place;
  const { branch } = target;
  const { signal, onProgress } = options;
  const settings = { profile: options.profile, overrides: options.config };

  const reading = readHostGitConfig(repo.commonDir);
  const [start, hostGitConfig, config] = await allSettled([
    findStartingPoint(place, branch, options.base, reading),
    reading,
    configOf(repo, settings),
  ]);
  const context: FeatureContext = { signal, onProgress, hostGitConfig };
  const setup = await preflight(repo, config, context);
  // A spare's image is likely the right one still, so the checkout need not wait for the engine's word on it.
  const waiting = findSpare({ repo, branch, ...setup });
  const imaging = imageFor(setup, context);
  imaging.catch(() => {});
  // Variables that are made from the image's own are read before the guess is confirmed.
  const readsImage = Object.keys(config.devcontainer?.imageEnv ?? {}).length > 0;
  const image = waiting && !readsImage ? waiting.plan.image : await imaging;
  signal?.throwIfAborted();

  const record = newRecord({ name, repo, ...target, image, options: settings }, start, setup);
  let created: Created;
  let furnished: Furnished;
  try {
    onProgress?.({ type: 'step', message: `Starting ${branch} on ${setup.engine.backend}` });
    const spare = takeSpare(waiting, record);
    if (!spare) saveRecord(record);
    makeFolders(record);
    repairPointer(record);
    record.pointerInode = pointerInode(record);
    const launching = launch(record, context, { spare, imaging });
    const populating = populate(record, start, hostGitConfig, context);
    const fill = async (submodules: Submodule[]): Promise<void> =>
      (await import('../remote/fill.ts')).fill({ ...record, submodules }, launching, context);
    [, record.submodules] = await allSettled([launching, populating, record.engine.remote && populating.then(fill)]);
    linkTasks(record);
    const checks = await allSettled([checkWorkspace(record, context), verify(record, setup.runtimes, context)]);
    signal?.throwIfAborted();
    furnished = await furnish(record, checks.flat(), context);
    created = { record: await markRunning(record), checks: [...checks.flat(), ...furnished.checks], reused: false };
  } catch (error) {
    const { rollBack } = await import('./roll-back.ts');
    // What cannot be undone now stays on record, for the next `create`, `rm` or `prune`.
    await rollBack(record).catch(() => {});
    signal?.throwIfAborted();
    throw error;
  }
  if (furnished.failure) throw furnished.failure;
  return created;
}

/** Gives a branch its sandbox, or starts the one that it has. */
export async function create(options: CreateOptions): Promise<Created> {
  const found = await locate(options.repo);
  const place = { ...found, repo: await mainCheckout(found) };
  keepStateOutOfGit(place.repo);
  const target = await resolveTarget(place, options.branch);
  if (!isBranchName(target.branch)) {
    const hint =
      'Use a name such as `feature-x` or `fix/login`: no spaces, no `~^:?*[\\` or `..`, no leading `-`, and up to 250 bytes between slashes.';
    throw new SandboxError(
      'INVALID_BRANCH',
      `${JSON.stringify(target.branch.slice(0, 300))} is not a valid branch name.`,
      hint,
    );
  }
  const name = (await recordOfBranch(place, target.branch))?.name ?? nameForBranch(place.repo, target.branch);
  const locked = async (): Promise<Created | undefined> => {
    const record = readRecord(name);
    // Its branch was renamed while we waited.
    if (record && !isSandboxOf(record, place.repo, target.branch)) return undefined;
    if (existsSync(sandboxFolder(name))) {
      const { reuse } = await import('./reuse.ts');
      const reused = await reuse(name, record, target, options);
      if (reused) return reused;
    }
    return createNew(place, name, target, options);
  };
  return (await withLock(sandboxLock(name), locked, options)) ?? create(options);
}
