import { callIfRunning } from '../broker/client.ts';
import type { LiveStatus } from '../broker/services.ts';
import type { SandboxRecord } from '../records/record.ts';
import { findConflicts } from '../review/conflicts.ts';
import { describe, type SandboxInfo } from './describe.ts';

const PATIENCE = { timeoutMs: 10_000 };

/** The state of each sandbox. The broker knows those that run; only for the others are git and the engine asked. */
export async function describeAll(records: SandboxRecord[]): Promise<SandboxInfo[]> {
  if (records.length === 0) return [];
  const names = records.map(({ name }) => name);
  const conflicts = findConflicts(records);
  // Git and the engine can answer for a broker that does not.
  const live = await callIfRunning<(LiveStatus | null)[]>('status', { names }, PATIENCE).catch(() => undefined);
  const served = records.filter(({ config }, at) => live?.[at] && Object.keys(config.services).length > 0);
  const ended = served.length > 0 ? await (await import('../services/ended.ts')).endedServices(served) : [];
  for (const [at, record] of served.entries()) live?.[records.indexOf(record)]?.warnings.push(...(ended[at] ?? []));
  const others = records.filter((_, at) => !live?.[at]);
  const observed = others.length > 0 ? await (await import('./observe.ts')).observe(others) : [];
  const found = await conflicts;
  return records.map((record, at) =>
    describe(record, observed[others.indexOf(record)] ?? { state: 'running', ...live?.[at] }, found[at]),
  );
}
