import { deleteBranch } from '../git/branch.ts';
import { readHostGitConfig } from '../gitconfig/host-config.ts';
import { removeSandbox } from '../lifecycle/remove.ts';
import { currentRecord } from '../records/current.ts';
import { repositoryName } from '../records/names.ts';
import { branchRef, type SandboxRecord } from '../records/record.ts';
import { SandboxError, toSandboxError } from '../shared/errors.ts';
import { plural, shellQuote, someOf } from '../shared/text.ts';
import { withLock } from '../state/lock.ts';
import { listChanges } from './changes.ts';
import { clearChecks, runCheck } from './check.ts';
import { compose, type Strategy } from './compose.ts';
import { type Flag, flagChanges } from './flags.ts';
import { freshen } from './freshen.ts';
import { storeGit } from './inert.ts';
import { land, requireRoom } from './land.ts';
import { leftToDo } from './left-to-do.ts';
import { signResult } from './sign-result.ts';
import { pinSource, type SourceOptions } from './source.ts';
import { keepSubmoduleCommits } from './submodules.ts';
import { readTarget, targetName } from './target.ts';

export interface MergeOptions extends SourceOptions {
  /** A local branch. Defaults to the sandbox's base. */
  into?: string;
  strategy?: Strategy;
  /** A line for `sh`, which must pass on the merged result in a new sandbox. */
  check?: string;
  /** An hour by default. */
  checkTimeoutMs?: number;
  /** Whether changes that the host or CI would run may land. Without it they throw FLAGGED_FILES. */
  acceptFlagged?: boolean | ((flagged: Flag[]) => boolean | Promise<boolean>);
  /** Removes the sandbox afterwards, unless it holds work that did not land. */
  remove?: boolean;
  /** With `remove`, deletes the branch too. */
  deleteBranch?: boolean;
}

export interface Merged {
  branch: string;
  into: string;
  strategy: Strategy;
  /** `false` where the target had it all already. */
  merged: boolean;
  /** The branch's commit that landed. */
  commit: string;
  /** The target's tip, before and after. */
  from: string;
  to: string;
  /** How many commits got a signature. */
  signed: number;
  flagged: Flag[];
  /** The uncommitted paths that stayed in the sandbox. */
  leftOut: string[];
  removed: boolean;
  branchDeleted: boolean;
  /** What is left for the user to do. */
  warnings: string[];
}

function refuseBadOptions(options: MergeOptions): void {
  const { strategy = 'merge', uncommitted = 'leave', message, check, checkTimeoutMs = 1 } = options;
  const problem = [
    !['merge', 'squash', 'rebase'].includes(strategy) && 'The strategy must be merge, squash or rebase.',
    !['include', 'leave'].includes(uncommitted) && 'Uncommitted work takes `include` or `leave`.',
    uncommitted === 'include' && options.commit !== undefined && 'A chosen commit cannot include uncommitted work.',
    options.deleteBranch && !options.remove && 'The branch can be deleted only when its sandbox is removed.',
    strategy === 'rebase' &&
      message !== undefined &&
      uncommitted !== 'include' &&
      'A rebase keeps the messages that the commits have.',
    !(checkTimeoutMs > 0 && checkTimeoutMs < 2 ** 31) && "The check's time-out must be above zero and under 24 days.",
    message?.trim() === '' && 'The message is empty.',
    check?.trim() === '' && 'The check is empty.',
  ].find(Boolean);
  if (problem) throw new SandboxError('USAGE', problem, 'See `ai sandbox merge --help`.');
}

async function requireAccepted(
  { branch }: SandboxRecord,
  flagged: Flag[],
  { acceptFlagged }: MergeOptions,
): Promise<void> {
  if (flagged.length === 0) return;
  if ((typeof acceptFlagged === 'function' ? await acceptFlagged(flagged) : acceptFlagged) === true) return;
  const message = `${branch} changes ${plural(flagged.length, 'file')} that this machine or CI would act on: ${someOf(
    flagged.map(({ path }) => path),
    10,
  )}.`;
  const hint = `Nothing was changed. Read them with \`ai sandbox diff ${shellQuote(branch)}\`, then add --accept-flagged.`;
  throw new SandboxError('FLAGGED_FILES', message, hint);
}

async function mergeLocked(record: SandboxRecord, into: string, options: MergeOptions): Promise<Merged> {
  const { strategy = 'merge', message, check, signal, onProgress } = options;
  const git = storeGit(record.repo);
  await clearChecks(record);
  const target = await readTarget(record, into);
  const config = await readHostGitConfig(target.checkout?.gitDir ?? git.gitDir);
  const { tip, leftOut } = await pinSource(record, options);
  const plan = { record, config, strategy, into, target: target.tip, tip, message, signal };
  const composed = await compose(plan);
  const outcome: Merged = {
    branch: record.branch,
    into,
    strategy,
    merged: false,
    commit: tip,
    from: target.tip,
    to: target.tip,
    signed: 0,
    flagged: [],
    leftOut,
    removed: false,
    branchDeleted: false,
    warnings: [],
  };
  const { result } = composed;
  if (result === target.tip) return outcome;

  const changes = await listChanges(git, target.tip, result);
  const flagged = await flagChanges(record, config, target.tip, changes);
  await requireRoom(record, config, target, result);
  await requireAccepted(record, flagged, options);
  if (check !== undefined)
    await runCheck(record, result, check, { signal, onProgress, timeoutMs: options.checkTimeoutMs });
  const { copies, warnings } = await signResult(plan, composed);
  const [to, commit] = [copies.get(result) ?? result, copies.get(tip) ?? tip];
  signal?.throwIfAborted();
  await keepSubmoduleCommits(record, changes);
  await land(record, config, target, to);

  // The branch follows its signed copy, unless it has moved on. The trees are the same, so no index changes.
  if (commit !== tip)
    await git.run(['update-ref', '-m', 'agent-infra: sign', branchRef(record), commit, tip], { allowFailure: true });
  warnings.push(...(await leftToDo(record, config, target, changes)));
  return { ...outcome, merged: true, commit, to, signed: copies.size, flagged, warnings };
}

/** Lands a sandbox's branch. Everything is prepared aside, so whatever is thrown, the target is as it was. */
export async function mergeSandbox(sandbox: SandboxRecord, options: MergeOptions = {}): Promise<Merged> {
  refuseBadOptions(options);
  const record = currentRecord(sandbox);
  const into = targetName(record, options.into);
  const lock = `merge-${repositoryName(record.repo.commonDir)}`;
  const merged = await withLock(lock, () => mergeLocked(currentRecord(record), into, options), options);

  await freshen(currentRecord(record));
  const stays = options.remove ? ' The sandbox stays.' : '';
  if ((await storeGit(record.repo).resolve(branchRef(record))) !== merged.commit) {
    merged.warnings.push(
      `${record.branch} has moved on from ${merged.commit.slice(0, 7)}, and what came later did not land.${stays}`,
    );
  } else if (options.remove) {
    try {
      await removeSandbox(record, { onProgress: options.onProgress });
      merged.removed = true;
      if (options.deleteBranch) merged.branchDeleted = await deleteBranch(record, merged.commit);
    } catch (error) {
      const { message, hint } = toSandboxError(error);
      merged.warnings.push(`${message}${stays} ${hint}`);
    }
  }
  return merged;
}
