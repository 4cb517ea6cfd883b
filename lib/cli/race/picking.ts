import { type MergeRaceOptions, mergeRace, type RaceMerge, undecided } from '../../sandbox/race/merge.ts';
import { succeeded } from '../../sandbox/race/rank.ts';
import type { Race, RankedEntrant } from '../../sandbox/race/types.ts';
import { printable } from '../../sandbox/shared/text.ts';
import { COMMANDS } from '../commands.ts';
import { letGpgAsk } from '../gpg-terminal.ts';
import { askAboutFlagged, showMerged } from '../merging.ts';
import { confirm, printError } from '../output.ts';
import { withProgress } from '../progress.ts';
import { resultOf } from './rows.ts';

const shared = { output: process.stderr, maxItems: 12 };

function option(entrant: RankedEntrant): { value: string; label: string } {
  const tests = entrant.changes?.changedTests.length ? ', changed tests' : '';
  return { value: entrant.branch, label: `${printable(entrant.branch)} (${resultOf(entrant)}${tests})` };
}

async function chooseOne(entrants: RankedEntrant[]): Promise<string[]> {
  const { select, isCancel } = await import('@clack/prompts');
  const options = [...entrants.map(option), { value: '', label: 'None for now' }];
  const actions = ['Show its diff', 'Merge it', 'Back'].map((value) => ({ value }));
  for (;;) {
    const branch = await select({ ...shared, message: 'Which one?', options });
    if (isCancel(branch) || !branch) return [];
    for (let initialValue = 'Show its diff'; ; initialValue = 'Merge it') {
      const action = await select({ ...shared, message: printable(branch), options: actions, initialValue });
      if (isCancel(action)) return [];
      if (action === 'Merge it') return [branch];
      if (action === 'Back') break;
      await (await COMMANDS.diff?.load())?.command.run([branch], {});
    }
  }
}

/** Asks which branches to merge. */
export async function choose(race: Race): Promise<string[]> {
  const entrants = undecided(race).filter(({ changes, error }) => changes?.files && !error);
  if (entrants.length === 0) return [];
  if (race.tasks.length === 1) return chooseOne(entrants);
  const { multiselect, isCancel } = await import('@clack/prompts');
  const options = [...entrants.filter(succeeded), ...entrants.filter((entrant) => !succeeded(entrant))].map(option);
  const branches = await multiselect({ ...shared, message: 'Which should be merged?', options, required: false });
  return isCancel(branches) ? [] : branches;
}

export function confirmRemoval(): Promise<boolean> {
  return confirm("Remove the race's sandboxes? Unmerged branches are kept.", { initialValue: true });
}

export function mergeAndShowPicks(options: MergeRaceOptions, json?: boolean): Promise<RaceMerge[]> {
  letGpgAsk();
  const onMerge = ({ merged, error }: RaceMerge): void => {
    if (error) printError(error);
    else if (merged && !json) showMerged(merged);
  };
  return withProgress((operation) =>
    mergeRace({
      ...options,
      ...operation,
      onMerge,
      acceptFlagged: options.acceptFlagged || ((flagged) => askAboutFlagged(flagged, operation.signal)),
    }),
  );
}
