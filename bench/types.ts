import type { EngineName } from '../test/support/machine.ts';
import type { Field } from './field.ts';

export const COLUMNS = [
  'ai CLI',
  'ai library',
  'Sandcastle',
  'devcontainer',
  'sandbox-runtime',
  'by hand',
  'by hand, with a volume',
  'git worktree add',
  'git status',
  'Node start',
] as const;
export type Column = (typeof COLUMNS)[number];

export interface Box {
  /** Throws unless the command succeeds. */
  exec(argv: string[]): Promise<unknown>;
  /** Removes the sandbox and its worktree as the tool's users would. */
  remove(): Promise<unknown>;
  /** A quicker way to the same end, for clean-up that is not timed. */
  discard?(): Promise<unknown>;
}

/** One tool's way to give a new branch a worktree and a sandbox. */
export type Contender = (field: Field, branch: string) => Promise<Box>;

/** Takes one measurement. */
export type Sample = () => Promise<number>;

/** NaN for what was not measured. */
export type Medians = (engine: EngineName, column: Column) => number;

interface Target {
  title: string;
  value: (median: Medians) => number;
  atMost: number;
}

/** The default export of each file in `scenarios/`. */
export interface Scenario {
  title: string;
  /** Defaults to ms. */
  unit?: string;
  columns: Column[];
  /** Runs only when named with `--only`, or with `--all`, and at most three times. */
  slow?: boolean;
  /** Set on a slow one whose time goes into getting ready, so that it can afford every run. */
  everyRun?: boolean;
  /** Defaults to every engine. */
  engines?: EngineName[];
  /** The size of the repository. Defaults to 500. */
  files?: number;
  /** Gives the repository 20,000 commits and 10,000 refs. */
  history?: boolean;
  /** Takes one sample and no warm-up, for a figure that hardly varies or that takes minutes. */
  once?: boolean;
  /** Defaults to all. */
  backends?: string[];
  /** Gets one column ready on one engine. Sandboxes that are left are removed after the scenario. */
  prepare(field: Field, column: Column): Promise<Sample>;
  targets: Target[];
}
