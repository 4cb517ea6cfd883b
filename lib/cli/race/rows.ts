import { succeeded } from '../../sandbox/race/rank.ts';
import type { Race, RankedEntrant } from '../../sandbox/race/types.ts';
import { printable } from '../../sandbox/shared/text.ts';
import { type Cell, type Column, fitTable } from '../fit.ts';
import type { colors } from '../output.ts';

type Colors = typeof colors;

const COLUMNS: Column[] = [
  { title: '#', right: true },
  { title: 'BRANCH', min: 22, middle: true },
  { title: 'RESULT' },
  { title: 'FILES', right: true, drop: 2 },
  { title: 'LINES' },
  { title: 'TIME', right: true },
  { title: 'TOKENS', right: true, drop: 3 },
  { title: 'NOTE', min: 13, drop: 4 },
];

const compact = new Intl.NumberFormat('en', { notation: 'compact', maximumSignificantDigits: 3 });

function clock(milliseconds: number): string {
  const seconds = Math.max(0, Math.round(milliseconds / 1000));
  const pair = (value: number): string => String(Math.floor(value) % 60).padStart(2, '0');
  if (seconds >= 3600) return `${Math.floor(seconds / 3600)}h${pair(seconds / 60)}m`;
  return seconds >= 60 ? `${Math.floor(seconds / 60)}m${pair(seconds)}s` : `${seconds}s`;
}

export function resultOf({ outcome, phase }: RankedEntrant, state: Race['state'] = 'running'): string {
  return outcome?.replace('-', ' ') ?? (state === 'running' || phase === 'queued' ? phase : 'unfinished');
}

function noteOf(entrant: RankedEntrant, paint: Colors): Cell {
  const { phase, step = '', changes, agent, check, error, merged, outcome } = entrant;
  if (phase !== 'done') return [phase === 'checking' || phase === 'queued' ? '' : step, paint.dim];
  const notes = [
    merged && 'merged',
    changes?.changedTests.length && 'changed tests',
    error?.code,
    agent?.timedOut ? outcome === 'passed' && 'timed out' : agent?.exitCode && `exit ${agent.exitCode}`,
    check?.timedOut && 'check timed out',
    changes?.addedTests.length && 'added tests',
  ];
  return [notes.filter(Boolean).join(', '), changes?.changedTests.length ? paint.yellow : paint.dim];
}

function row(entrant: RankedEntrant, race: Race, paint: Colors): Cell[] {
  const { rank, branch, phase, changes, agent, startedAt, tokens } = entrant;
  const busy = phase === 'queued' ? paint.dim : paint.cyan;
  const atWork = race.state === 'running' && phase === 'working' && startedAt;
  const took = agent?.durationMs ?? (atWork ? Date.now() - Date.parse(startedAt) : undefined);
  return [
    race.entrants.length > race.tasks.length ? String(rank ?? '') : '',
    printable(branch),
    [resultOf(entrant, race.state), phase !== 'done' ? busy : succeeded(entrant) ? paint.green : paint.red],
    changes ? String(changes.files) : '',
    changes?.files ? `+${changes.additions} -${changes.deletions}` : '',
    took === undefined ? '' : clock(took),
    tokens ? compact.format(tokens.input + tokens.output) : '',
    noteOf(entrant, paint),
  ];
}

/** A header, and a line for each entrant. */
export function raceTable(race: Race, entrants: RankedEntrant[], width: number, paint: Colors): string[] {
  return fitTable(
    COLUMNS,
    entrants.map((entrant) => row(entrant, race, paint)),
    width,
    paint.dim,
  );
}
