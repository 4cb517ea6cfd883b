import { spawn } from 'node:child_process';
import { appendFileSync, mkdirSync, readFileSync, rmSync } from 'node:fs';
import { constants } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { unlessMissing } from '../../shared/errors.ts';
import { INSIDE } from '../../shared/layout.ts';
import { readCached, writeStored } from '../../state/store.ts';
import { BUILTIN_AGENTS } from '../resolve.ts';
import {
  KEPT_SEGMENTS,
  RUN_FOLDER,
  type RunRequest,
  type RunStatus,
  SEGMENT_BYTES,
  STATUS_FILE,
  type Stream,
  segmentFile,
} from '../run-log.ts';

const folder = join(INSIDE.home, RUN_FOLDER);
const GRACE_MS = 3000;
/** Even as six-character escapes, a piece fits a segment. */
const PIECE = /[\s\S]{1,16384}/gu;

/** The run that is under way, if there is one. */
export function currentRun(): RunStatus | undefined {
  const status = readCached<RunStatus>(join(folder, STATUS_FILE));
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
export async function supervise({ id, tool, argv, input, events }: RunRequest, started: () => void): Promise<void> {
  const status: RunStatus = { id, tool, pid: process.pid, segment: 0 };
  const save = (): void => writeStored(join(folder, STATUS_FILE), status);
  let size = 0;
  const log = (stream: Stream, text = ''): void =>
    tolerant(() => {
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

  const [file = '', ...args] = argv;
  const child = spawn(file, args, { detached: true, stdio: 'pipe' });
  child.stdin.on('error', () => {}).end(input);
  const signalAll = (signal: NodeJS.Signals): void => tolerant(() => child.pid && process.kill(-child.pid, signal));
  process.on('SIGTERM', () => {
    signalAll('SIGTERM');
    setTimeout(() => signalAll('SIGKILL'), GRACE_MS);
  });
  started();

  const narrate = events && BUILTIN_AGENTS.find(({ name }) => name === tool)?.events?.narrate;
  child.stderr.setEncoding('utf8').on('data', (text: string) => log('stderr', text));
  if (narrate) {
    createInterface({ input: child.stdout }).on('line', (line) => {
      try {
        const { stdout, stderr } = narrate(line);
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
      // A server that the agent left running holds its output open for good.
      await Promise.race([closed, sleep(500)]);
      resolve(code ?? 128 + (signal ? constants.signals[signal] : 0));
    });
  });
  tolerant(save);
}
