import type { Tokens } from './narration.ts';

/**
 * A headless run's files, in the sandbox's home so that the host can read them when nothing runs. Output goes to
 * numbered segments of JSON lines, of which only the newest are kept.
 */
export const RUN_FOLDER = '.agent-infra/run';
export const STATUS_FILE = 'status.json';
export const SEGMENT_BYTES = 256 * 1024;
export const KEPT_SEGMENTS = 32;
export const MAX_STEP_CHARACTERS = 200;

export function segmentFile(id: string, index: number): string {
  return `${id}.${index}.log`;
}

export type Stream = 'stdout' | 'stderr';

export interface RunRequest {
  id: string;
  tool: string;
  argv: string[];
  input: string;
  /** Whether stdout is the agent's events, to be turned into text. */
  events: boolean;
  /** The agent is stopped after this long, whether or not anyone follows it. */
  timeoutMs?: number;
}

export interface RunStatus {
  id: string;
  tool: string;
  /** The supervisor, whose command line holds `id`. */
  pid: number;
  /** The segment being written. Those before it are complete. */
  segment: number;
  exitCode?: number;
  /** Why it was stopped, if it did not end by itself. */
  stopped?: 'timeout' | 'request';
  /** Set with the exit code. */
  durationMs?: number;
  /** The start of its latest line of output. */
  step?: string;
  tokens?: Tokens;
}
