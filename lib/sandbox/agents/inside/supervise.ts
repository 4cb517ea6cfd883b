import { spawn } from 'node:child_process';
import { appendFileSync, mkdirSync, readFileSync, rmSync } from 'node:fs';
import { constants } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { ENDED_BY, HEADLESS_VARIABLE, writeReport } from '../../shared/activity-protocol.ts';
import { GRACE_MS } from '../../shared/commands.ts';
import { unlessMissing } from '../../shared/errors.ts';
import { INSIDE } from '../../shared/layout.ts';
import { readCached, writeStored } from '../../state/store.ts';
import { tokenTally } from '../narration.ts';
import { BUILTIN_AGENTS } from '../resolve.ts';
import {
  KEPT_SEGMENTS,
  MAX_STEP_CHARACTERS,
  RUN_FOLDER,
  type RunRequest,
  type RunStatus,
  SEGMENT_BYTES,
  STATUS_FILE,
  type Stream,
  segmentFile,
} from '../run-log.ts';

const folder = join(INSIDE.home, RUN_FOLDER);
const PROGRESS_MS = 300;
/** Even as six-character escapes, a piece fits a segment. */
const PIECE = /[\s\S]{1,16384}/gu;

export function readStatus(): RunStatus | undefined {
  return readCached<RunStatus>(join(folder, STATUS_FILE));
}

/** The run that is under way, if there is one. */
export function currentRun(): RunStatus | undefined {
  const status = readStatus();
  if (!status || status.exitCode !== undefined) return undefined;
  return unlessMissing(() => readFileSync(`/proc/${status.pid}/cmdline`, 'utf8'))?.includes(status.id)
    ? status
    : undefined;
}

/** A full disk, or an agent that empties its home, must cost only the log and not the run. */
function tolerant(write: () => void): void {
  try {
    mkdirSync(folder, { recursive: true });
    write();
  } catch {}
}

/** Runs an agent to its end, with its output in the log. `started` is called once the run is on record. */
export async function supervise(request: RunRequest, started: () => void): Promise<void> {
  const { id, tool, argv, input, events, timeoutMs } = request;
  const began = Date.now();
  // Agents tidy up with `pkill node`.
  process.title = `ai-run ${id}`;
  const status: RunStatus = { id, tool, pid: process.pid, segment: 0 };
  const save = (): void => writeStored(join(folder, STATUS_FILE), status);
  let unsaved = false;
  const progress = (news: Partial<RunStatus>): void => {
    Object.assign(status, news);
    if (unsaved) return;
    unsaved = true;
    setTimeout(() => {
      unsaved = false;
      tolerant(save);
    }, PROGRESS_MS);
  };
  let size = 0;
  const log = (stream: Stream, text = ''): void =>
    tolerant(() => {
      const lines = text.trim();
      if (lines) progress({ step: lines.slice(lines.lastIndexOf('\n') + 1).slice(0, MAX_STEP_CHARACTERS) });
      for (const piece of text.match(PIECE) ?? []) {
        const line = Buffer.from(`${JSON.stringify([stream, piece])}\n`);
        if (size + line.length > SEGMENT_BYTES) {
          [size, status.segment] = [0, status.segment + 1];
          save();
          rmSync(join(folder, segmentFile(id, status.segment - KEPT_SEGMENTS)), { force: true });
        }
        appendFileSync(join(folder, segmentFile(id, status.segment)), line);
        size += line.length;
      }
    });
  rmSync(folder, { recursive: true, force: true });
  save();

  tolerant(() => writeReport({ state: 'working', tool, pid: process.pid }));
  const [file = '', ...args] = argv;
  const child = spawn(file, args, { detached: true, stdio: 'pipe', env: { ...process.env, [HEADLESS_VARIABLE]: '1' } });
  child.stdin.on('error', () => {}).end(input);
  const signalAll = (signal: NodeJS.Signals): void => tolerant(() => child.pid && process.kill(-child.pid, signal));
  const stop = (why: RunStatus['stopped']): void => {
    status.stopped ??= why;
    signalAll('SIGTERM');
    setTimeout(() => signalAll('SIGKILL'), GRACE_MS);
  };
  process.on('SIGTERM', () => stop('request'));
  const limit = timeoutMs && setTimeout(() => stop('timeout'), timeoutMs);
  started();

  const narrate = events && BUILTIN_AGENTS.find(({ name }) => name === tool)?.events?.narrate;
  child.stderr.setEncoding('utf8').on('data', (text: string) => log('stderr', text));
  if (narrate) {
    const tally = tokenTally();
    createInterface({ input: child.stdout }).on('line', (line) => {
      try {
        const { stdout, stderr, tokens } = narrate(line);
        if (tokens) progress({ tokens: tally(tokens) });
        log('stderr', stderr);
        log('stdout', stdout);
      } catch {
        log('stdout', `${line}\n`);
      }
    });
  } else child.stdout.setEncoding('utf8').on('data', (text: string) => log('stdout', text));

  const closed = new Promise((resolve) => child.on('close', resolve));
  status.exitCode = await new Promise<number>((resolve) => {
    child.on('error', (error) => {
      log('stderr', `${error.message}\n`);
      resolve(127);
    });
    child.on('exit', async (code, signal) => {
      clearTimeout(limit);
      // A server that the agent left running holds its output open for good.
      await Promise.race([closed, sleep(500)]);
      resolve(code ?? 128 + (signal ? constants.signals[signal] : 0));
    });
  });
  status.durationMs = Date.now() - began;
  const exitCode = status.stopped ? ENDED_BY[status.stopped] : status.exitCode;
  tolerant(() => writeReport({ state: 'finished', tool, pid: process.pid, exitCode }));
  tolerant(save);
}
