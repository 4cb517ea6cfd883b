import { undecided } from '../../sandbox/race/merge.ts';
import { succeeded } from '../../sandbox/race/rank.ts';
import type { Race, RankedEntrant } from '../../sandbox/race/types.ts';
import { plural, printable, records, shellQuote } from '../../sandbox/shared/text.ts';
import { age } from '../age.ts';
import { clip } from '../fit.ts';
import { colors, print } from '../output.ts';
import { table } from '../table.ts';
import { raceTable } from './rows.ts';

const SHOWN_TESTS = 3;
const SHOWN_LINES = 3;

export function raceCommand(name: string): string {
  return printable(`ai sandbox race ${shellQuote(name)}`);
}

/** Why it did not do better, and what to know before picking it. */
function remarks({ branch, changes, check, error, outcome, step }: RankedEntrant, width: number): string[] {
  const say = (what: string, lines: string[] = []): string[] => [
    `${colors.yellow('!')} ${printable(branch)} ${what}`,
    ...lines.map((line) => colors.dim(clip(`    ${line.replaceAll('\t', '  ')}`, width))),
  ];
  const tests = changes?.changedTests ?? [];
  const more = tests.length > SHOWN_TESTS ? ', and more' : '';
  const last = records(check?.output ?? '').filter((line) => line.trim());
  return [
    ...(tests.length > 0 ? say(`changed the tests: ${tests.slice(0, SHOWN_TESTS).join(', ')}${more}`) : []),
    ...(error ? say(`has no result. ${error.message} ${error.hint}`) : []),
    ...(outcome === 'failed' ? say(`failed the check (exit ${check?.exitCode})`, last.slice(-SHOWN_LINES)) : []),
    ...((outcome === 'crashed' || outcome === 'no-changes') && step ? say('last said', [step]) : []),
  ];
}

export function printResults(race: Race): void {
  const width = process.stdout.columns || Number.POSITIVE_INFINITY;
  const notes = race.entrants.flatMap((entrant) => remarks(entrant, width));
  print([...raceTable(race, race.entrants, width, colors), ...(notes.length > 0 ? ['', ...notes] : [])].join('\n'));
}

export function printNextSteps(race: Race): void {
  const { name, entrants, state } = race;
  const open = undecided(race);
  const best = open.find(({ changes }) => changes?.files);
  const command = raceCommand(name);
  const steps = [
    best && `Review: ai sandbox diff ${printable(shellQuote(best.branch))}`,
    open.some(succeeded) && `Merge:  ${command} --pick best --rm`,
    (state !== 'finished' || entrants.some(({ error }) => error)) && `Resume: ${command}`,
    `Remove: ${command} --rm`,
  ];
  print(`\n${colors.dim(steps.filter(Boolean).join('\n'))}`);
}

export async function printRaces(races: Race[]): Promise<void> {
  if (races.length === 0) return print('No races. Start one with `ai sandbox race <name> -p <task>`.');
  const rows = races.map(({ name, state, entrants, createdAt }) => [
    printable(name),
    state,
    `${entrants.filter(succeeded).length} of ${plural(entrants.length, 'entrant')}`,
    age(createdAt),
  ]);
  print((await table([['RACE', 'STATE', 'SUCCEEDED', 'AGE'].map(colors.dim), ...rows])).join('\n'));
}
