import { type SandboxRecord, sandboxFolder } from '../records/record.ts';
import { ENDED_BY } from '../shared/activity-protocol.ts';
import { readCached } from '../state/store.ts';

/** What a sandbox's agent is doing. The sandbox says so, so it is a hint and no proof. */
export interface Activity {
  tool: string;
  /** `waiting`: its turn is over, or it has a question. `finished`: its process has ended. */
  state: 'working' | 'waiting' | 'finished';
  /** In ISO 8601. */
  since: string;
  /** Of a headless run: 124 after a time-out, and 130 where it was stopped. */
  exitCode?: number;
}

export function activityFile({ name }: Pick<SandboxRecord, 'name'>): string {
  return sandboxFolder(name, 'activity.json');
}

/** What the broker last knew. */
export function storedActivity(record: Pick<SandboxRecord, 'name'>): Activity | undefined {
  return readCached<Activity>(activityFile(record));
}

/** The same, for a sandbox in which nothing runs. */
export function endedActivity(record: Pick<SandboxRecord, 'name'>): Activity | undefined {
  const stored = storedActivity(record);
  return stored && { ...stored, state: 'finished' };
}

export function activityWord({ state, exitCode }: Activity): string {
  if (exitCode === ENDED_BY.timeout) return 'timed out';
  return exitCode && exitCode !== ENDED_BY.request ? 'failed' : state;
}
