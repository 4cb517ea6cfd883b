import { existsSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { callIfRunning } from '../broker/client.ts';
import { deleteBranch } from '../git/branch.ts';
import { commitOfIndex } from '../git/staged.ts';
import { isRegistered, unregisterWorktree } from '../git/worktree.ts';
import type { Operation } from '../progress.ts';
import { branchRef, type SandboxRecord, sandboxFolder, worktreeGit } from '../records/record.ts';
import { readRecord, saveRecord } from '../records/store.ts';
import { allSettled } from '../shared/concurrency.ts';
import { codeOf, SandboxError } from '../shared/errors.ts';
import { Git } from '../shared/git.ts';
import { makePrivateFolder, statePath } from '../state/home.ts';
import { type LeaveInstance, removeInstance } from './halt.ts';
import { inspect } from './inspect.ts';
import { withSandbox } from './locked.ts';

export interface RemoveOptions extends Operation {
  /** Removes it even with work that is not on its branch. That stays recoverable for 14 days. */
  force?: boolean;
  deleteBranch?: boolean;
  /** Decides as it would, and removes nothing. */
  dryRun?: boolean;
}

export interface Removed {
  branch: string;
  branchDeleted: boolean;
  /** The paths that were not committed. */
  uncommitted: string[];
  /** The host's refs for the other branches, tags and stashes that were made inside. */
  keptRefs: string[];
}

/** Pins what only the host's worktree knows, which is about to be forgotten: its HEAD and what is staged in it. */
async function pinHostSide(record: SandboxRecord, dirty: boolean): Promise<{ tip?: string; staged?: string }> {
  const git =
    isRegistered(record) && existsSync(record.worktree) ? worktreeGit(record) : new Git(record.repo.commonDir);
  const [tip, head] = await Promise.all([git.resolve(branchRef(record)), git.workTree && git.resolve('HEAD')]);
  const staged = dirty && head ? await commitOfIndex(git, head) : undefined;
  const pins = [tip, head, staged].flatMap((oid) => (oid ? [[`${record.keptPrefix}kept/${oid}`, oid]] : []));
  await git.setRefs(Object.fromEntries(pins));
  return { tip, staged };
}

/** The steps after the decision, each of which can be repeated. */
export async function finishRemoval(record: SandboxRecord, leave?: LeaveInstance): Promise<void> {
  await removeInstance(record, leave);
  await moveToTrash(record);
}

/** The folder moves whole, ignored files and all. */
async function moveToTrash(record: SandboxRecord): Promise<void> {
  await Promise.all([unregisterWorktree(record), callIfRunning('release', { name: record.name, removed: true })]);
  renameSync(sandboxFolder(record.name), join(makePrivateFolder(statePath('trash')), `${record.name}-${record.id}`));
}

async function keptRefs({ repo, keptPrefix, branch }: SandboxRecord): Promise<string[]> {
  const refs = await new Git(repo.commonDir).refs(
    ...['heads', 'tags', 'stash', 'lost'].map((folder) => keptPrefix + folder),
  );
  return Object.keys(refs).filter((ref) => ref !== `${keptPrefix}heads/${branch}`);
}

async function removeWhole(found: SandboxRecord, options: RemoveOptions, leave?: LeaveInstance): Promise<Removed> {
  const { changes, sure } = found.state === 'removing' ? { changes: [], sure: true } : await inspect(found, options);
  const hasRepository = existsSync(found.repo.commonDir);
  const result = { branch: found.branch, branchDeleted: false, uncommitted: changes };
  const listKept = async (): Promise<string[]> => (hasRepository ? keptRefs(found) : []);
  if (options.dryRun) return { ...result, branchDeleted: !!options.deleteBranch, keptRefs: await listKept() };
  options.signal?.throwIfAborted();

  // Looking may have started it.
  const before = readRecord(found.name) ?? found;
  const decide = async (): Promise<SandboxRecord> => {
    if (before.state === 'removing') return before;
    const pins = hasRepository ? await pinHostSide(before, changes.length > 0 || !sure) : {};
    return saveRecord({ ...before, state: 'removing', removed: { at: new Date().toISOString(), ...pins } });
  };
  // The engine takes longest, so it begins first. An instance holds no work: without it, a sandbox is as after a crash.
  const ending = removeInstance(before, leave);
  const [, record, kept] = await allSettled([ending, setImmediate().then(decide), setImmediate().then(listKept)]).catch(
    (error) => {
      if (codeOf(error) !== 'ENGINE_DOWN') throw error;
      // Nothing has gone yet, so the sandbox stays usable for when the engine is back.
      saveRecord(before);
      throw new SandboxError(
        error.code,
        error.message,
        `${error.hint} Or add --force to leave the container to \`prune\`.`,
      );
    },
  );
  await moveToTrash(record);
  const tip = record.removed?.tip;
  if (options.deleteBranch && tip) result.branchDeleted = await deleteBranch(record, tip);
  return { ...result, keptRefs: kept };
}

export function removeSandbox(sandbox: SandboxRecord, options: RemoveOptions = {}): Promise<Removed> {
  const notice: LeaveInstance = ({ message }) =>
    options.onProgress?.({
      type: 'notice',
      message: `${message}\nThe container of ${sandbox.branch} is left. \`ai sandbox prune\` removes it once the engine is back.`,
    });
  const leave = options.force ? notice : undefined;
  return withSandbox(sandbox, options, async (found) => {
    let record: SandboxRecord | undefined = found;
    if (found.state === 'creating')
      record = options.dryRun ? undefined : await (await import('./roll-back.ts')).settleCreate(found, leave);
    if (record) return removeWhole(record, options, leave);
    return { branch: found.branch, branchDeleted: false, uncommitted: [], keptRefs: [] };
  });
}
