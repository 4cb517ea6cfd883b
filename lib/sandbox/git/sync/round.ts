import { join } from 'node:path';
import type { Peer } from '../../channel/calls.ts';
import { branchRef, type SandboxRecord, worktreeGit } from '../../records/record.ts';
import { levelFiles } from '../../remote/level-files.ts';
import { copyRunFiles } from '../../remote/run-files.ts';
import { Git, type Refs } from '../../shared/git.ts';
import { HOST_TIP_PREFIX, type UnitState } from '../../shared/git-protocol.ts';
import { finishMove, moveBranch } from '../../shared/move-branch.ts';
import { records } from '../../shared/text.ts';
import { lendObjects } from '../lend.ts';
import { leadingSide, type Side } from './direction.ts';
import { checkInsideState } from './inside-state.ts';
import { keepWork, setKeptRefs } from './keep-work.ts';
import { SYNCED, type SyncRecord, type SyncStatus, syncCommand } from './status.ts';

export const ANSWER = { timeoutMs: 20_000 };

export interface Round {
  record: SandboxRecord;
  inside: Peer;
  /** Updated as the round goes. */
  sync: SyncRecord;
  /** The side that the user chose, where both have moved. */
  keep?: Side;
  /** The dropped commits that the host has refused as malformed. Added to as the round goes. */
  refused: Set<string>;
  signal: AbortSignal;
}

interface HostState {
  tip?: string;
  onBranch: boolean;
  operation?: string;
  kept: Refs;
}

async function readHostState(record: SandboxRecord): Promise<HostState> {
  const git = worktreeGit(record);
  const [ref, prefix] = [branchRef(record), record.keptPrefix];
  await finishMove(git);
  const listing = await git.text(['for-each-ref', '--format=%(refname) %(objectname) %(HEAD)', ref, prefix]);
  const rows = records(listing).map((line) => line.split(' '));
  const own = rows.find(([name]) => name === ref);
  const kept = Object.fromEntries(rows.filter(([name]) => name?.startsWith(prefix)));
  return { tip: own?.[1], onBranch: own?.[2] === '*', operation: git.operation(), kept };
}

/** Why the branch must stay where it is for now. */
function pause(record: SandboxRecord, host: HostState, inside: UnitState): SyncStatus | undefined {
  const { branch, worktree } = record;
  const operation = inside.operation ?? host.operation;
  if (operation) {
    const message = `A ${operation} is under way in ${inside.operation ? 'the sandbox' : "the host's worktree"}.`;
    return { state: 'mid-operation', message, hint: 'Finish or abort it; sync then goes on.' };
  }
  if (!host.tip) {
    const hint = `Make it again with ${syncCommand(record, '--keep sandbox')}, or remove the sandbox.`;
    return { state: 'branch-missing', message: `The host no longer has the branch ${branch}.`, hint };
  }
  if (inside.head !== branchRef(record) || !inside.refs[inside.head]) {
    const message = `The sandbox is on ${inside.head?.replace('refs/heads/', 'the branch ') ?? 'a detached HEAD'}, not on ${branch}.`;
    return {
      state: 'off-branch',
      message,
      hint: `Bring that work onto ${branch} with ${syncCommand(record, '--adopt')}.`,
    };
  }
  if (host.onBranch) return undefined;
  return {
    state: 'off-branch',
    message: `The host's worktree is not on ${branch}.`,
    hint: `Run \`git switch ${branch}\` in ${worktree}.`,
  };
}

async function levelBranch(
  { record, inside, sync, keep }: Round,
  tips: Record<Side, string>,
  kept: Refs,
): Promise<SyncStatus> {
  const { branch } = record;
  const [git, ref, prefix] = [worktreeGit(record), branchRef(record), record.keptPrefix];
  const level = tips.host === tips.sandbox;
  const side = level ? undefined : ((await leadingSide(git, tips, sync.agreed ?? record.start.commit)) ?? keep);
  if (!level && side !== 'sandbox') await lendObjects(record, inside, [tips.host]);

  if (side === 'sandbox') {
    if (tips.host !== sync.agreed) await git.setRefs({ [`${prefix}kept/${tips.host}`]: tips.host });
    await moveBranch(git, {
      ref,
      from: tips.host,
      to: tips.sandbox,
      stagedPrefix: `${prefix}staged/`,
      shieldGitlinks: true,
    });
  } else if (side === 'host') {
    // Pinned before the sandbox comes to depend on it.
    await setKeptRefs(git, prefix, kept, { [`${prefix}heads/${branch}`]: tips.host });
    await inside.call('git.move', { ref, from: tips.sandbox, to: tips.host }, ANSWER);
  } else if (!level) {
    await git.setRefs({ [`${prefix}kept/${tips.host}`]: tips.host });
    await inside.call('git.showHostTip', { branch, tip: tips.host }, ANSWER);
    const message = `${branch} moved both on the host and in the sandbox, whose tip is kept as ${prefix}heads/${branch}.`;
    const hint = `Run ${syncCommand(record, '--keep sandbox')} or \`--keep host\`; the other side's changes stay in the files. Inside, the host's tip is ${HOST_TIP_PREFIX.slice('refs/remotes/'.length)}${branch}.`;
    return { state: 'diverged', message, hint };
  }
  sync.agreed = tips[side ?? 'host'];
  if (sync.status.state === 'diverged') await inside.call('git.showHostTip', { branch, tip: null }, ANSWER);
  return SYNCED;
}

/** Keeps on the host all that was made inside, then brings the branch level where that is safe. */
export async function syncRound(round: Round): Promise<{ status: SyncStatus; count: number; mirrorId: string | null }> {
  const { record, inside, signal } = round;
  const [ref, prefix] = [branchRef(record), record.keptPrefix];
  const submodules = record.submodules.map(({ unit }) => unit);
  // The host's state is read last, so that a commit made there meanwhile is seen.
  const { count, units } = checkInsideState(
    await inside.call('git.state', { ref, units: ['', ...submodules] }, ANSWER),
  );
  const host = await readHostState(record);
  const project = units[''];

  for (const unit of [...submodules, '']) {
    const git = new Git(join(record.repo.commonDir, unit));
    const state = units[unit];
    if (state)
      await keepWork(
        { inside, unit, git, id: record.id, signal },
        state,
        prefix,
        unit ? await git.refs(prefix) : host.kept,
        { refused: round.refused, hostTip: unit ? undefined : host.tip },
      );
  }

  const sandbox = project.refs[ref];
  if (!host.tip && round.keep === 'sandbox' && sandbox) {
    await worktreeGit(record).setRefs({ [ref]: round.sync.agreed ?? sandbox }, {});
    await worktreeGit(record).run(['symbolic-ref', 'HEAD', ref]);
    return syncRound({ ...round, keep: undefined });
  }
  const tips = { host: host.tip as string, sandbox: sandbox ?? round.sync.agreed ?? record.start.commit };
  const paused = pause(record, host, project);
  if (record.engine.remote) await copyRunFiles(record, inside);
  const hasOwnFiles = record.engine.remote && host.tip && host.onBranch && !host.operation;
  const clash = hasOwnFiles ? await levelFiles(round, tips, paused !== undefined) : undefined;
  const status = paused ?? clash ?? (await levelBranch(round, tips, host.kept));
  return { status, count, mirrorId: project.mirrorId };
}
