import type { Entrant, Outcome, RankedEntrant } from './types.ts';

const BEST_FIRST: Outcome[] = ['passed', 'finished', 'failed', 'timed-out', 'crashed', 'no-changes', 'error'];

function outcomeOf({ agent, changes, check, error }: Entrant): Outcome {
  if (error || !agent || !changes) return 'error';
  if (check?.passed) return 'passed';
  if (agent.timedOut) return 'timed-out';
  if (agent.exitCode !== 0) return 'crashed';
  if (changes.files === 0) return 'no-changes';
  return check ? 'failed' : 'finished';
}

/** Whether it may be picked with no one looking. */
export function succeeded({ outcome }: RankedEntrant): boolean {
  return outcome === 'passed' || outcome === 'finished';
}

/** Lower is better, and an earlier number counts for more than all later ones. */
function merits(entrant: Entrant): number[] {
  const { agent, changes } = entrant;
  return [
    BEST_FIRST.indexOf(outcomeOf(entrant)),
    Number(!changes?.files),
    // The easiest way past a test is to change it.
    Number(!!changes?.changedTests.length),
    Number(agent?.exitCode !== 0 || agent.timedOut),
    (changes?.additions ?? 0) + (changes?.deletions ?? 0),
    agent?.durationMs ?? 0,
  ];
}

function compare(a: Entrant, b: Entrant): number {
  const theirs = merits(b);
  return (
    merits(a)
      .map((merit, at) => merit - (theirs[at] ?? 0))
      .find(Boolean) ?? 0
  );
}

/** One task's entrants: those that are done, best first, and then the others. */
export function rank(entrants: Entrant[]): RankedEntrant[] {
  const done = entrants.filter(({ phase }) => phase === 'done').sort(compare);
  return [
    ...done.map((entrant, at) => ({ ...entrant, outcome: outcomeOf(entrant), rank: at + 1 })),
    ...entrants.filter(({ phase }) => phase !== 'done'),
  ];
}
