import type { Tokens } from '../agents/narration.ts';
import type { CreateOptions } from '../lifecycle/create.ts';
import type { Operation } from '../progress.ts';

export interface RaceTask {
  prompt: string;
  /** Part of its branches' names. Defaults to the first words of the prompt. */
  name?: string;
}

/** What a race is asked to do. */
export interface RaceSpec extends Pick<CreateOptions, 'base' | 'profile' | 'config'> {
  /** One task for every agent. */
  prompt?: string;
  /** Or many, each ranked by itself. */
  tasks?: RaceTask[];
  /** Defaults to the configured agents that have a credential; with `tasks`, to the first of them. */
  tools?: string[];
  /** How many times each agent gets each task. */
  count?: number;
  /** A line for `sh`, run in each sandbox once its agent has ended. */
  check?: string;
}

export interface RaceRef {
  /** Any folder in the repository. */
  repo: string;
  name: string;
}

export interface RaceOptions extends RaceRef, RaceSpec, Operation {
  /** How many sandboxes are at work at once. Defaults to 4. */
  jobs?: number;
  /** For each agent, and again for each check. Defaults to 30 minutes. */
  timeoutMs?: number;
  /** Hears how the race stands, after each change. */
  onUpdate?(race: Race): void;
}

export interface Failure {
  code: string;
  message: string;
  hint: string;
}

export interface Changes {
  files: number;
  additions: number;
  deletions: number;
  /** Tests, their settings and the check's own scripts that were there before, and that it edited or deleted. */
  changedTests: string[];
  addedTests: string[];
}

/** One agent's try at one task. Its text is from the sandbox, with control characters made visible. */
export interface Entrant {
  branch: string;
  tool: string;
  /** The name of its task; empty in a race with one prompt. */
  task: string;
  phase: 'queued' | 'starting' | 'working' | 'checking' | 'done';
  /** What it is doing, or last said. */
  step?: string;
  /** When its agent began, in ISO 8601. */
  startedAt?: string;
  tokens?: Tokens;
  /** How its agent ended. One that was killed, or whose sandbox stopped, has no exit code. */
  agent?: { exitCode?: number; timedOut: boolean; durationMs: number };
  /** The commit that was measured and checked. */
  commit?: string;
  changes?: Changes;
  check?: { passed: boolean; exitCode: number; timedOut: boolean; durationMs: number; output: string };
  /** A failure of ours, such as a sandbox that did not start. Resuming tries it again. */
  error?: Failure;
  /** The commit of its branch that landed, once it has been picked. */
  merged?: string;
}

/** `finished` is for a race with no check. */
export type Outcome = 'passed' | 'finished' | 'failed' | 'timed-out' | 'crashed' | 'no-changes' | 'error';

export interface RankedEntrant extends Entrant {
  /** Both are set once it is done. Each task has its own rank 1. */
  outcome?: Outcome;
  rank?: number;
}

export interface Race {
  name: string;
  /** `running` while a command drives it. */
  state: 'running' | 'interrupted' | 'finished';
  createdAt: string;
  /** Where every branch starts. */
  base: string;
  check?: string;
  tasks: Required<RaceTask>[];
  /** By task, and best first. */
  entrants: RankedEntrant[];
}
