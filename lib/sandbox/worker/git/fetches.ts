import { setTimeout as sleep } from 'node:timers/promises';
import { processIds, readProcess } from '../../shared/processes.ts';
import { broker } from '../broker-channel.ts';

const POLL_MS = 500;

let waiting = false;

/** Whether git is talking to a remote. Its helper lives until git has moved the remote-tracking refs. */
export function isFetching(): boolean {
  return processIds().some((pid) => readProcess(pid, 'cmdline').includes('\0git-remote\0'));
}

export async function syncAfterFetches(): Promise<void> {
  if (waiting) return;
  waiting = true;
  while (isFetching()) await sleep(POLL_MS);
  waiting = false;
  // A broker that is away syncs when it is back.
  await broker.call('git.changed').catch(() => {});
}
