import { setTimeout as sleep } from 'node:timers/promises';
import * as v from 'valibot';
import { featuresOf, tellBroker } from '../broker/client.ts';
import type { Operation } from '../progress.ts';
import { foldersOf, type SandboxRecord } from '../records/record.ts';
import { codeOf, SandboxError } from '../shared/errors.ts';
import { plainOutput, records, shellQuote } from '../shared/text.ts';
import { readUntrusted } from '../state/untrusted-file.ts';
import { callHelper } from './helper.ts';
import {
  KEPT_SEGMENTS,
  MAX_STEP_CHARACTERS,
  RUN_FOLDER,
  type RunStatus,
  SEGMENT_BYTES,
  STATUS_FILE,
  type Stream,
  segmentFile,
} from './run-log.ts';

const POLL_MS = 100;
/** How many polls pass between asking the sandbox whether the run is still there. */
const POLLS_PER_CHECK = 30;

const count = (max: number): v.GenericSchema<number> => v.pipe(v.number(), v.integer(), v.minValue(0), v.maxValue(max));
const word = v.pipe(v.string(), v.regex(/^\w[\w.-]{0,99}$/));
const fromJson = v.pipe(v.string(), v.parseJson());
const Status = v.pipe(
  fromJson,
  v.object({
    id: word,
    tool: word,
    pid: v.number(),
    segment: count(2 ** 32),
    exitCode: v.optional(count(255)),
    stopped: v.optional(v.picklist(['timeout', 'request'])),
    durationMs: v.optional(count(2 ** 48)),
    step: v.optional(v.pipe(v.string(), v.maxLength(MAX_STEP_CHARACTERS))),
    tokens: v.fallback(v.optional(v.object({ input: count(2 ** 48), output: count(2 ** 48) })), undefined),
  }),
);
const Line = v.pipe(fromJson, v.tuple([v.picklist(['stdout', 'stderr']), v.string()]));

export interface LogOptions extends Operation {
  /** Waits for the run to end. */
  follow?: boolean;
  /** Gets the agent's output, which is safe to print. */
  onOutput?(text: string, stream: Stream): void;
}

export interface AgentRun {
  tool: string;
  /** `interrupted`: the sandbox stopped, or the run's supervisor was killed. */
  state: 'running' | 'exited' | 'interrupted';
  exitCode?: number;
}

/** The supervisor replaces and deletes these files as it goes, which a careful read takes for a swapped link. */
function readRunFile(record: SandboxRecord, name: string, tries = 5): string {
  try {
    return readUntrusted(foldersOf(record).home, `${RUN_FOLDER}/${name}`, SEGMENT_BYTES)?.toString() ?? '';
  } catch (error) {
    if (tries === 1 || !['ENOENT', 'UNSAFE_FILE'].includes(codeOf(error) ?? '')) throw error;
    return readRunFile(record, name, tries - 1);
  }
}

export function parseStatus(text: string): RunStatus | undefined {
  const parsed = v.safeParse(Status, text);
  return parsed.success ? parsed.output : undefined;
}

/** The latest headless run, as the sandbox tells it. */
function latestRun(record: SandboxRecord): RunStatus | undefined {
  return parseStatus(readRunFile(record, STATUS_FILE));
}

/** As `latestRun`, but first asks a remote sandbox, if it can be reached. */
export async function freshRun(record: SandboxRecord): Promise<RunStatus | undefined> {
  if (record.engine.remote && record.state === 'running')
    await featuresOf(record)
      .call('run.copy')
      .catch(() => {});
  return latestRun(record);
}

export async function isRunUnderWay(record: SandboxRecord): Promise<boolean> {
  try {
    return record.state === 'running' && (await callHelper(record, 'running')) === true;
  } catch (error) {
    if (['SANDBOX_NOT_RUNNING', 'SANDBOX_NOT_FOUND', 'COMMAND_LOST'].includes(codeOf(error) ?? '')) return false;
    // A sandbox that is slow to answer, or short of memory, may well be at work.
    if (error instanceof SandboxError) return true;
    throw error;
  }
}

/** Gives a function that passes on whatever has been logged since it was last called. */
function reader(record: SandboxRecord, { onOutput, onProgress }: LogOptions): (status: RunStatus) => void {
  let [segment, offset] = [0, 0];
  return (status) => {
    if (segment <= status.segment - KEPT_SEGMENTS) {
      [segment, offset] = [status.segment - KEPT_SEGMENTS + 1, 0];
      onProgress?.({ type: 'notice', message: 'Earlier output is no longer in the log.' });
    }
    for (; ; [segment, offset] = [segment + 1, 0]) {
      const text = readRunFile(record, segmentFile(status.id, segment));
      const end = Math.max(offset, text.lastIndexOf('\n') + 1);
      for (const line of records(text.slice(offset, end))) {
        const parsed = v.safeParse(Line, line);
        if (!parsed.success) continue;
        onOutput?.(plainOutput(parsed.output[1]), parsed.output[0]);
      }
      offset = end;
      if (segment >= status.segment) return;
    }
  };
}

/** Gives the output of a sandbox's latest headless run. It reads files, so it needs neither sandbox nor broker. */
export async function readAgentLog(record: SandboxRecord, options: LogOptions = {}): Promise<AgentRun> {
  const first = await freshRun(record);
  if (!first) {
    const hint = `Start one with \`ai sandbox agent ${shellQuote(record.branch)} -p <task>\`.`;
    throw new SandboxError('NO_AGENT_RUN', `No headless agent has run in ${record.branch}.`, hint);
  }
  const { id, tool } = first;
  const passOn = reader(record, options);
  for (let polls = 0, gone = false; ; polls++) {
    const status = await freshRun(record);
    if (status?.id !== id) return { tool, state: 'interrupted' };
    passOn(status);
    if (status.exitCode !== undefined) {
      // So that its last commit is on the host's branch when this returns. The broker would bring it soon anyway.
      if (options.follow && record.state === 'running')
        await tellBroker(record.engine.remote ? 'sync' : 'settle', record).catch(() => {});
      return { tool, state: 'exited', exitCode: status.exitCode };
    }
    if (gone) return { tool, state: 'interrupted' };
    // One that is gone may have ended well just now, so its status is read once more.
    gone = polls % POLLS_PER_CHECK === 0 && !(await isRunUnderWay(record));
    if (!gone && !options.follow) return { tool, state: 'running' };
    await sleep(POLL_MS, undefined, { signal: options.signal });
  }
}
