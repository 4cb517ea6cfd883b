import type { Duplex } from 'node:stream';
import { type Services, Streamed } from '../channel/calls.ts';
import { encodeFrame, encodeJson } from '../channel/frames.ts';
import type { Usage } from '../shared/activity-protocol.ts';
import { ROOT } from '../shared/layout.ts';
import { markedProcesses, processIds, readProcess, statFields } from '../shared/processes.ts';

const PAUSE_MS = { first: 500, busy: 2000, idle: 4000 };
/** /proc counts in hundredths of a second on every architecture that Node runs on. */
const TICK_MS = 10;
const MIB = 2 ** 20;

/** By process, the memory that it held when its `stat` was last different. */
type Known = Map<number, { stat: string; bytes: number }>;

function heldBytes(pid: number): number {
  const sizes = readProcess(pid, 'status').matchAll(/^Rss(?:Anon|Shmem):\s+(\d+)/gm);
  return [...sizes].reduce((sum, [, size]) => sum + Number(size) * 1024, 0);
}

/** From /proc, which every backend has. A sandbox need not have a cgroup, nor see the one that it has. */
function measure(before: Known): { at: number; ticks: number; known: Known } {
  const known: Known = new Map();
  let ticks = 0;
  // On the host backend, /proc holds all of the machine's processes.
  for (const pid of ROOT ? [process.pid, ...markedProcesses(ROOT)] : processIds()) {
    const stat = readProcess(pid, 'stat');
    // Its own time, and that of its children that have ended.
    for (const time of statFields(stat).slice(11, 15)) ticks += Number(time);
    const last = before.get(pid);
    known.set(pid, last?.stat === stat ? last : { stat, bytes: heldBytes(pid) });
  }
  return { at: performance.now(), ticks, known };
}

/** Sends the figures when they change, for as long as the stream is open. Nothing is measured otherwise. */
function sendUsage(stream: Duplex): void {
  let last = measure(new Map());
  let sent: Usage | undefined;
  const sample = (): void => {
    const now = measure(last.known);
    const cpu = Math.max(0, Math.floor((100 * (now.ticks - last.ticks) * TICK_MS) / (now.at - last.at)));
    const memory = [...now.known.values()].reduce((sum, { bytes }) => sum + bytes, 0);
    last = now;
    if (!sent || cpu !== sent.cpu || Math.abs(memory - sent.memory) >= MIB) {
      sent = { cpu, memory };
      stream.write(encodeFrame(0, encodeJson(sent)));
    }
    timer = setTimeout(sample, cpu > 0 ? PAUSE_MS.busy : PAUSE_MS.idle);
  };
  let timer = setTimeout(sample, PAUSE_MS.first);
  for (const event of ['end', 'close']) stream.once(event, () => clearTimeout(timer));
  stream.resume();
}

export const usageServices: Services = { usage: () => new Streamed(sendUsage) };
