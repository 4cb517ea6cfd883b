import { setTimeout as sleep } from 'node:timers/promises';
import { currentRun, readStatus } from './supervise.ts';

const POLL_MS = 200;

/** Prints the latest run's status, a line for each change, for as long as it is under way. */
export async function follow(): Promise<void> {
  for (let last = ''; ; await sleep(POLL_MS)) {
    // In this order, the last line is from after the end.
    const underWay = currentRun();
    const line = JSON.stringify(underWay ?? readStatus() ?? null);
    if (line !== last) process.stdout.write(`${line}\n`);
    last = line;
    if (!underWay) return;
  }
}
