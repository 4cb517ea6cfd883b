import { deleteBranch } from '../git/branch.ts';
import { removeSandbox } from '../lifecycle/remove.ts';
import { startSandbox } from '../lifecycle/start.ts';
import { stopSandbox } from '../lifecycle/stop.ts';
import type { Operation } from '../progress.ts';
import { recordOfBranch } from '../records/find.ts';
import type { Place } from '../records/locate.ts';
import { branchRef } from '../records/record.ts';
import { inLanes } from '../shared/concurrency.ts';
import { Git } from '../shared/git.ts';
import { collectWork } from './collect.ts';
import { commitMessage, failureOf } from './entrant.ts';
import { placeOf } from './race.ts';
import { type EntrantRecord, forgetRace, type RaceRecord, requireRace, withRace } from './store.ts';
import type { Failure, RaceRef } from './types.ts';

export interface RemoveRaceOptions extends RaceRef, Operation {
  /** Deletes the branches that were not merged too. `restore` brings each back for 14 days. */
  deleteBranches?: boolean;
}

export interface RemovedRace {
  /** The branches whose sandboxes went. */
  removed: string[];
  keptBranches: string[];
  /** The sandboxes that stay, and the race with them. */
  failures: ({ branch: string } & Failure)[];
}

/** Says whether there was a sandbox. It is never forced, so one that the user has worked in since stays. */
async function removeEntrant(
  place: Place,
  race: RaceRecord,
  entrant: EntrantRecord,
  operation: Operation,
): Promise<boolean> {
  let record = await recordOfBranch(place, entrant.branch);
  if (!record) return false;
  if (!entrant.commit && (record.state === 'running' || record.state === 'stopped')) {
    ({ record } = await startSandbox(await stopSandbox(record, operation), operation));
    await collectWork(record, commitMessage(race, entrant), { ...operation, halted: true });
  }
  await removeSandbox(record, operation);
  return true;
}

export async function removeRace({
  repo: folder,
  name,
  deleteBranches,
  ...operation
}: RemoveRaceOptions): Promise<RemovedRace> {
  const place = await placeOf(folder);
  const { repo } = place;
  const git = new Git(repo.commonDir);
  return withRace(repo, name, async () => {
    const race = requireRace(repo, name);
    const result: RemovedRace = { removed: [], keptBranches: [], failures: [] };
    await inLanes(race.entrants, race.jobs, async (entrant) => {
      const { branch } = entrant;
      try {
        operation.signal?.throwIfAborted();
        const removed = await removeEntrant(place, race, entrant, operation);
        if (removed) result.removed.push(branch);
        const tip = await git.resolve(branchRef(entrant));
        if (!tip) return;
        const spent = tip === race.start.commit || tip === entrant.merged || (deleteBranches && removed);
        if (!spent || !(await deleteBranch({ repo, branch }, tip))) result.keptBranches.push(branch);
      } catch (error) {
        result.failures.push({ branch, ...failureOf(error) });
      }
    });
    operation.signal?.throwIfAborted();
    if (result.failures.length === 0) forgetRace(repo, name);
    return { ...result, removed: result.removed.sort(), keptBranches: result.keptBranches.sort() };
  });
}
