import { listRaces, placeOf } from '../../sandbox/race/race.ts';
import { succeeded } from '../../sandbox/race/rank.ts';
import { describeRace, requireRace } from '../../sandbox/race/store.ts';
import type { Race } from '../../sandbox/race/types.ts';
import { onTerminal } from '../attach.ts';
import { defineCommand, usageError } from '../command.ts';
import { printJson, printNotice } from '../output.ts';
import { mergingOf, RACE_OPTIONS, specOf } from '../race/flags.ts';
import { choose, confirmRemoval, mergeAndShowPicks } from '../race/picking.ts';
import { removeAndShow } from '../race/removing.ts';
import { printNextSteps, printRaces, printResults } from '../race/results.ts';
import { runRace } from '../race/run.ts';

function isWon({ tasks, entrants }: Race): boolean {
  return tasks.every(({ name }) => entrants.some((entrant) => entrant.task === name && succeeded(entrant)));
}

export const command = defineCommand({
  usage: '[name]',
  options: RACE_OPTIONS,
  async run([name], flags) {
    const { json } = flags;
    if (name === undefined) {
      if (Object.keys(flags).some((flag) => flag !== 'json' && flag !== 'verbose'))
        throw usageError('The race needs a name.');
      return (json ? printJson : printRaces)(await listRaces({ repo: '.' }));
    }
    const [spec, merging] = [specOf(flags), mergingOf(flags)];
    const { repo } = await placeOf('.');
    // The folder that we run in may be one of those that go.
    const lasting = { name, repo: repo.root ?? repo.commonDir };
    const current = (): Race => describeRace(repo, requireRace(repo, name));

    const runs = spec.prompt !== undefined || spec.tasks !== undefined || !(flags.pick || flags.rm);
    // A check that was passed over without a word would look as if it had passed.
    const unused = runs ? undefined : (['check', 'tools', 'count', 'base'] as const).find((flag) => flag in flags);
    if (unused) {
      const hint = 'Leave it out. `ai sandbox merge <branch> --check` lands an entrant after another check.';
      throw usageError(`--${unused} applies only when a race begins.`, hint);
    }
    const ran = runs ? await runRace({ ...spec, name, repo: '.' }, flags) : undefined;
    if (ran && !json) printResults(ran);
    const asks = ran && !flags.pick && !json && onTerminal();
    const pick = asks ? await choose(ran) : (merging.pick ?? []);
    process.chdir(lasting.repo);
    const merges = pick.length > 0 ? await mergeAndShowPicks({ ...merging, ...lasting, pick }, json) : [];
    const landed = merges.every(({ error }) => !error);
    if (flags.rm && !landed) printNotice('Nothing is removed, since a merge failed.');

    const race = current();
    const removes = landed && (flags.rm || (asks && pick.length > 0 && (await confirmRemoval())));
    const removal = removes
      ? await removeAndShow({ ...lasting, deleteBranches: flags['delete-branches'] }, json)
      : undefined;
    if (json) printJson({ ...race, merges, removal });
    else if (!removal) printNextSteps(race);
    return landed && !removal?.failures.length && (!ran || merges.length > 0 || isWon(race)) ? 0 : 1;
  },
});
