import { findRecord } from '../records/find.ts';
import { branchRef, type SandboxRecord } from '../records/record.ts';
import { type Merged, type MergeOptions, mergeSandbox } from '../review/merge.ts';
import { targetName } from '../review/target.ts';
import { SandboxError } from '../shared/errors.ts';
import { Git } from '../shared/git.ts';
import { failureOf } from './entrant.ts';
import { placeOf } from './race.ts';
import { succeeded } from './rank.ts';
import { describeRace, type RaceRecord, requireRace, saveRace, withRace } from './store.ts';
import type { Failure, Race, RaceRef, RankedEntrant } from './types.ts';

export interface MergeRaceOptions
  extends RaceRef,
    Pick<MergeOptions, 'into' | 'strategy' | 'acceptFlagged' | 'signal' | 'onProgress'> {
  /** Branches, ranks, or `best`, the default: each task's first, if it succeeded and none of its rivals is merged. */
  pick?: (string | number)[];
  /** Hears of each as it lands or fails. */
  onMerge?(merge: RaceMerge): void;
}

/** Has `merged` or `error`. */
export interface RaceMerge {
  branch: string;
  merged?: Merged;
  error?: Failure;
}

/** The entrants of the tasks for which none has been merged. */
export function undecided({ entrants }: Race): RankedEntrant[] {
  const decided = new Set(entrants.flatMap(({ task, merged }) => (merged ? task : [])));
  return entrants.filter(({ task }) => !decided.has(task));
}

function chosen(race: Race, typed: string): RankedEntrant[] {
  const { name, entrants, tasks } = race;
  if (typed.toLowerCase() === 'best') {
    const best = undecided(race).filter((entrant) => entrant.rank === 1 && succeeded(entrant));
    if (best.length > 0 || entrants.some(({ merged }) => merged)) return best;
    throw new SandboxError(
      'NO_WINNER',
      `No entrant of ${name} has succeeded.`,
      'To merge one anyway, pick its branch.',
    );
  }
  const named = entrants.find(({ branch, rank }) => branch === typed || (tasks.length === 1 && `${rank}` === typed));
  if (named?.commit) return [named];
  if (named) throw new SandboxError('NO_RESULT', `${named.branch} has no result yet.`, 'Resume the race first.');
  const hint = `Pick \`best\`, ${tasks.length === 1 ? 'a rank, ' : ''}or a branch such as ${entrants[0]?.branch}.`;
  throw new SandboxError('ENTRANT_NOT_FOUND', `The race ${name} has no entrant ${typed}.`, hint);
}

/** A pass says nothing of the merged result once the branch or the target has moved, so it is then checked again. */
async function checkFor(
  race: RaceRecord,
  entrant: RankedEntrant,
  sandbox: SandboxRecord,
  into?: string,
): Promise<string | undefined> {
  if (!entrant.check?.passed) return undefined;
  const git = new Git(sandbox.repo.commonDir);
  const branches = [sandbox.branch, targetName(sandbox, into)];
  const [tip, target] = await Promise.all(branches.map((branch) => git.resolve(branchRef({ branch }))));
  return tip === entrant.commit && target === race.start.commit ? undefined : race.check;
}

/** Merges entrants in turn. One that cannot land changes nothing, and does not stop the next. */
export async function mergeRace({
  repo,
  name,
  pick = ['best'],
  onMerge,
  ...options
}: MergeRaceOptions): Promise<RaceMerge[]> {
  const place = await placeOf(repo);
  return withRace(place.repo, name, async () => {
    const record = requireRace(place.repo, name);
    const race = describeRace(place.repo, record);
    const results: RaceMerge[] = [];
    for (const entrant of new Set(pick.flatMap((typed) => chosen(race, String(typed).trim())))) {
      const result: RaceMerge = { branch: entrant.branch };
      try {
        const sandbox = await findRecord(place, entrant.branch);
        const check = await checkFor(record, entrant, sandbox, options.into);
        result.merged = await mergeSandbox(sandbox, { ...options, check, checkTimeoutMs: record.timeoutMs });
        for (const stored of record.entrants)
          if (stored.branch === entrant.branch) stored.merged = result.merged.commit;
        saveRace(place.repo, record);
      } catch (error) {
        options.signal?.throwIfAborted();
        result.error = failureOf(error);
      }
      results.push(result);
      onMerge?.(result);
    }
    return results;
  });
}
