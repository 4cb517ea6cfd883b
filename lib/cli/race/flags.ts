import { readFileSync } from 'node:fs';
import type { MergeRaceOptions } from '../../sandbox/race/merge.ts';
import { parseTasks } from '../../sandbox/race/tasks-file.ts';
import type { RaceOptions, RaceTask } from '../../sandbox/race/types.ts';
import { codeOf, SandboxError } from '../../sandbox/shared/errors.ts';
import { JSON_OPTION, usageError, type Values } from '../command.ts';
import { strategyOf } from '../merging.ts';
import { START_OPTIONS, settingsOf, YES_OPTION } from '../start-options.ts';

export const RACE_OPTIONS = {
  prompt: { type: 'string', short: 'p', value: 'task', help: 'The task that every agent gets' },
  tasks: { type: 'string', value: 'file', help: 'Many tasks, a branch each: one a line, or under ## headings' },
  tools: {
    type: 'string',
    short: 't',
    multiple: true,
    value: 'a,b',
    help: 'The agents; by default those with a credential',
  },
  count: { type: 'string', short: 'n', value: 'n', help: 'How many tries each agent gets (1)' },
  check: { type: 'string', value: 'command', help: 'Run this in each sandbox afterwards, and rank by it' },
  timeout: { type: 'string', value: 'time', help: 'For each agent and each check, such as 90s or 2h (30m)' },
  jobs: { type: 'string', short: 'j', value: 'n', help: 'How many work at once (4)' },
  base: { type: 'string', value: 'ref', help: 'Where the branches start (HEAD)' },
  pick: { type: 'string', multiple: true, value: 'which', help: 'Merge this one: `best`, a rank or a branch' },
  squash: { type: 'boolean', help: 'Land it as one commit' },
  rebase: { type: 'boolean', help: 'Replay its commits on the target' },
  into: { type: 'string', value: 'branch', help: 'Land on this, and not the base' },
  'accept-flagged': { type: 'boolean', help: 'Land hooks, workflows and the like without asking' },
  rm: { type: 'boolean', help: 'Remove its sandboxes; branches with unmerged work are kept' },
  'delete-branches': { type: 'boolean', help: 'With --rm, delete those branches too' },
  ...START_OPTIONS,
  ...YES_OPTION,
  ...JSON_OPTION,
} as const;

export type RaceFlags = Values<typeof RACE_OPTIONS>;

const UNIT_MS: Record<string, number> = { '': 1000, s: 1000, m: 60_000, h: 3_600_000 };

function milliseconds(typed: string | undefined): number | undefined {
  if (typed === undefined) return undefined;
  const [, amount, unit = ''] = /^(\d*\.?\d+) ?([smh]?)$/.exec(typed.trim().toLowerCase().slice(0, 32)) ?? [];
  if (Number(amount) > 0) return Math.ceil(Number(amount) * (UNIT_MS[unit] ?? 0));
  throw usageError(`--timeout takes a time such as 90s, 20m or 2h, not ${JSON.stringify(typed)}.`);
}

function whole(flag: string, typed: string | undefined): number | undefined {
  if (typed === undefined) return undefined;
  if (/^0*[1-9]\d*$/.test(typed.trim())) return Number(typed);
  throw usageError(`${flag} takes a whole number above zero, not ${JSON.stringify(typed)}.`);
}

function readTasks(file: string): RaceTask[] {
  try {
    return parseTasks(readFileSync(file === '-' ? 0 : file, 'utf8'), file);
  } catch (error) {
    if (error instanceof SandboxError) throw error;
    const why = codeOf(error) === 'ENOENT' ? 'does not exist' : `cannot be read (${codeOf(error)})`;
    throw new SandboxError('INVALID_TASKS', `${file} ${why}.`, 'Give --tasks a text file, or - for stdin.');
  }
}

export function mergingOf(flags: RaceFlags): Omit<MergeRaceOptions, 'repo' | 'name'> {
  const { pick, into, 'accept-flagged': acceptFlagged } = flags;
  return { pick, into, acceptFlagged, strategy: strategyOf(flags) };
}

/** What the flags ask of the race itself. */
export function specOf(flags: RaceFlags): Omit<RaceOptions, 'repo' | 'name'> {
  const { prompt, tasks, tools, check, base } = flags;
  if (prompt !== undefined && tasks !== undefined) throw usageError('Give -p or --tasks, not both.');
  if (flags['delete-branches'] && !flags.rm) throw usageError('--delete-branches needs --rm.');
  return {
    prompt,
    check,
    base,
    tasks: tasks === undefined ? undefined : readTasks(tasks),
    ...settingsOf(flags),
    count: whole('-n', flags.count),
    jobs: whole('--jobs', flags.jobs),
    timeoutMs: milliseconds(flags.timeout),
    tools: tools?.flatMap((list) => list.trim().split(/[\s,]+/)).filter((name, at) => name || at === 0),
  };
}
