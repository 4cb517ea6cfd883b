import { writeFileSync } from 'node:fs';
import { INSIDE } from './layout.ts';

export const ACTIVITY_FOLDER = `${INSIDE.run}/activity`;
/** One line: `<state> <tool> [<pid> [<exit code>]]`. `templates/activity.sh` writes it too. */
export const ACTIVITY_FILE = `${ACTIVITY_FOLDER}/state`;
/** Hooks call this with a state and their agent's name. */
export const ACTIVITY_PROGRAM = `${INSIDE.control}/activity`;
/** Set for a headless run, whose supervisor speaks for the agent. */
export const HEADLESS_VARIABLE = 'AGENT_INFRA_HEADLESS';

/** `open`: the agent runs and has no hooks, so its gateway traffic must tell the rest. */
export const REPORTED_STATES = ['open', 'working', 'waiting', 'finished'] as const;

/** The exit codes that are reported for a run which was stopped, whatever the agent made of the signal. */
export const ENDED_BY = { timeout: 124, request: 130 };

export interface Report {
  state: (typeof REPORTED_STATES)[number];
  tool: string;
  /** The process whose end finishes it. */
  pid?: number;
  /** Of a headless run. */
  exitCode?: number;
}

export function writeReport({ state, tool, pid, exitCode }: Report): void {
  writeFileSync(ACTIVITY_FILE, `${[state, tool, pid, exitCode].join(' ')}\n`);
}

export interface Usage {
  /** In percent of one core. */
  cpu: number;
  /** The bytes that its processes hold, without the files that they map. */
  memory: number;
}
