import { existsSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { callIfRunning } from '../broker/client.ts';
import { deleteBranch } from '../git/branch.ts';
import { isRegistered, unregisterWorktree } from '../git/worktree.ts';
import type { Operation } from '../progress.ts';
import { branchRef, type SandboxRecord, sandboxFolder, worktreeGit } from '../records/record.ts';
import { saveRecord } from '../records/store.ts';
import { SandboxError, toSandboxError } from '../shared/errors.ts';
import { BOOKKEEPER, Git } from '../shared/git.ts';
import { makePrivateFolder, statePath } from '../state/home.ts';
import { halt } from './launch.ts';
import { withSandbox } from './locked.ts';
import { rollBack } from './roll-back.ts';
import { getReady, isRunning, startStopped } from './start.ts';
import { type InsideWork, lookInside, quiesce } from './stop.ts';
import { uncommitted, unfinishedWork, workAtStop } from './unfinished.ts';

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

/** Looks afresh at what the sandbox holds, and refuses unless forced. Nothing running is disturbed by a refusal. */
async function inspect(found: SandboxRecord, options: RemoveOptions): Promise<string[]> {
  let record = found;
  let changes: string[] = [];
  const judge = async (work: InsideWork): Promise<void> => {
    changes = await uncommitted(record, work);
    const error = unfinishedWork(record, work, changes);
    if (error && !options.force) throw error;
  };
  try {
    if (!(await isRunning(record))) {
      const known = workAtStop(record);
      if (known) {
        await judge(known);
        return changes;
      }
      // It did not stop in good order, and only git inside may read its git directory.
      ({ record } = await startStopped(record, options, await getReady(record, options)));
    }
    const first = await lookInside(record);
    await judge(first);
    const last = options.dryRun ? first : await quiesce(record, first);
    if (last !== first) await judge(last);
  } catch (cause) {
    const { code, message } = toSandboxError(cause);
    if (code === 'ABORTED' || code === 'UNCOMMITTED_WORK' || code === 'UNSYNCED_WORK') throw cause;
    const hint = 'Mend that, or remove it with --force: `restore` then brings it back for 14 days.';
    if (!options.force)
      throw new SandboxError(code, `${record.branch} cannot be checked for unfinished work. ${message}`, hint);
  }
  return changes;
}

/** Pins what only the host's worktree knows, which is about to be forgotten: its HEAD and what is staged in it. */
async function pinHostSide(record: SandboxRecord, dirty: boolean): Promise<{ tip?: string; staged?: string }> {
  const git =
    isRegistered(record) && existsSync(record.worktree) ? worktreeGit(record) : new Git(record.repo.commonDir);
  const [tip, head] = await Promise.all([git.resolve(branchRef(record)), git.workTree && git.resolve('HEAD')]);
  const tree = dirty && head && (await git.text(['write-tree'], { allowFailure: true }));
  const args = [
    'commit-tree',
    '--no-gpg-sign',
    '-p',
    head || '',
    '-m',
    'What was staged on the host at removal',
    tree || '',
  ];
  const staged = tree ? await git.text(args, { env: BOOKKEEPER }) : undefined;
  const pins = [tip, head, staged].flatMap((oid) => (oid ? [[`${record.keptPrefix}kept/${oid}`, oid]] : []));
  await git.setRefs(Object.fromEntries(pins));
  return { tip, staged };
}

/** The steps after the decision, each of which can be repeated. The folder moves whole, ignored files and all. */
export async function finishRemoval(record: SandboxRecord): Promise<void> {
  await halt(record, 'remove');
  await Promise.all([unregisterWorktree(record), callIfRunning('release', { name: record.name, removed: true })]);
  renameSync(sandboxFolder(record.name), join(makePrivateFolder(statePath('trash')), `${record.name}-${record.id}`));
}

async function keptRefs({ repo, keptPrefix, branch }: SandboxRecord): Promise<string[]> {
  const refs = await new Git(repo.commonDir).refs(...['heads', 'tags', 'stash'].map((folder) => keptPrefix + folder));
  return Object.keys(refs).filter((ref) => ref !== `${keptPrefix}heads/${branch}`);
}

export function removeSandbox(sandbox: SandboxRecord, options: RemoveOptions = {}): Promise<Removed> {
  return withSandbox(sandbox, options, async (found) => {
    const result: Removed = { branch: found.branch, branchDeleted: false, uncommitted: [], keptRefs: [] };
    if (found.state === 'creating') {
      if (!options.dryRun) await rollBack(found);
      return result;
    }
    let record = found;
    if (record.state !== 'removing') result.uncommitted = await inspect(record, options);
    const hasRepository = existsSync(record.repo.commonDir);
    if (options.dryRun)
      return {
        ...result,
        branchDeleted: !!options.deleteBranch,
        keptRefs: hasRepository ? await keptRefs(record) : [],
      };
    options.signal?.throwIfAborted();

    if (record.state !== 'removing') {
      const pinning = hasRepository ? pinHostSide(record, result.uncommitted.length > 0) : {};
      record = saveRecord({
        ...record,
        state: 'removing',
        removed: { at: new Date().toISOString(), ...(await pinning) },
      });
    }
    [, result.keptRefs] = await Promise.all([finishRemoval(record), hasRepository ? keptRefs(record) : []]);
    const tip = record.removed?.tip;
    if (options.deleteBranch && tip) result.branchDeleted = await deleteBranch(record, tip);
    return result;
  });
}
