import { existsSync } from 'node:fs';
import { endedActivity, storedActivity } from '../activity/activity.ts';
import { backendOf } from '../backends/index.ts';
import type { InstanceState } from '../backends/types.ts';
import { lostCredentials } from '../credentials/recorded.ts';
import { countWork } from '../git/counts.ts';
import { MOVED_HINT } from '../git/repair.ts';
import { readSyncRecord } from '../git/sync/status.ts';
import { engineKey, instanceOf, type SandboxRecord } from '../records/record.ts';
import { type SandboxError, toSandboxError } from '../shared/errors.ts';
import { shellQuote } from '../shared/text.ts';
import { isLocked } from '../state/lock.ts';
import type { Observed } from './describe.ts';
import { sandboxLock } from './locked.ts';

/** One question for each engine. */
async function engineStates(records: SandboxRecord[]): Promise<Map<SandboxRecord, InstanceState | SandboxError>> {
  const keyOf = ({ engine }: SandboxRecord): string => engineKey(engine);
  const groups = [...new Set(records.map(keyOf))].map(async (key) => {
    const group = records.filter((record) => keyOf(record) === key);
    const { engine } = group[0] as SandboxRecord;
    const states = await backendOf(engine).states(engine, group.map(instanceOf)).catch(toSandboxError);
    return group.map((record, at) => [record, Array.isArray(states) ? (states[at] as InstanceState) : states] as const);
  });
  return new Map((await Promise.all(groups)).flat());
}

function inTransition(record: SandboxRecord, state: 'creating' | 'removing'): Observed {
  if (isLocked(sandboxLock(record.name))) return { state };
  const command = `ai sandbox ${state === 'creating' ? 'create' : 'rm'} ${shellQuote(record.branch)}`;
  return { state: 'interrupted', warnings: [`A command was interrupted. Run \`${command}\` again.`] };
}

/** Looks at sandboxes that the broker has no channel to. */
export function observe(records: SandboxRecord[]): Promise<Observed[]> {
  const asking = engineStates(records);
  return Promise.all(
    records.map(async (record): Promise<Observed> => {
      if (record.state === 'creating' || record.state === 'removing') return inTransition(record, record.state);
      const [counts, states] = await Promise.all([countWork(record).catch(() => undefined), asking]);
      const found = states.get(record);
      const warnings = existsSync(record.repo.commonDir) ? [] : [`Its repository is gone. ${MOVED_HINT}`];
      if (typeof found === 'object') warnings.push(`${found.message} ${found.hint}`);
      if (record.state === 'running') warnings.push(...lostCredentials(record));
      const state = typeof found === 'object' ? 'engine-down' : found === 'running' ? 'running' : 'stopped';
      const agent = state === 'stopped' ? endedActivity(record) : storedActivity(record);
      return { state, counts, warnings, agent, sync: readSyncRecord(record).status };
    }),
  );
}
