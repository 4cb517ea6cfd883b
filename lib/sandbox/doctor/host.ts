import { mkdtempSync, rmdirSync, statfsSync, statSync } from 'node:fs';
import { gibibytes } from '../backends/limits.ts';
import { PROBE_TIMEOUT_MS } from '../backends/probe-cache.ts';
import { broker } from '../broker/client.ts';
import { type BrokerRecord, brokerRecordPath } from '../broker/memory.ts';
import type { Config } from '../config/types.ts';
import { scanRecords } from '../records/store.ts';
import { codeOf } from '../shared/errors.ts';
import { isAtLeast, shellQuote } from '../shared/text.ts';
import { type Spare, spareFolders, spareIn } from '../spare/spare.ts';
import { makePrivateFolder, statePath } from '../state/home.ts';
import { livePid } from '../state/process-id.ts';
import { readCached } from '../state/store.ts';
import { type Finding, failed, ok, warning } from './check.ts';

const OLDEST_NODE = '20.20';
const LOW_SPACE_BYTES = 2 ** 30;

export function recentEnough(program: string, version: string, oldest: string): Finding {
  return isAtLeast(version, oldest)
    ? ok(version)
    : failed(`${version} is too old.`, `Install ${program} ${oldest} or newer.`);
}

export function checkNode(): Finding {
  return recentEnough('Node', process.versions.node, OLDEST_NODE);
}

export function checkState(): Finding {
  const folder = statePath();
  try {
    makePrivateFolder(folder);
    rmdirSync(mkdtempSync(statePath('.doctor-')));
  } catch (error) {
    return failed(
      `${folder} cannot be written (${codeOf(error)}).`,
      'Make it a writable folder, or set AGENT_INFRA_HOME to one.',
    );
  }
  if (statSync(folder).mode & 0o022) {
    return warning(`Other users can write to ${folder}.`, `Run \`chmod 700 ${shellQuote(folder)}\`.`);
  }
  const damage = scanRecords('sandboxes').find(({ error }) => error)?.error;
  if (damage) return warning(damage.message, damage.hint);
  const { bavail, bsize } = statfsSync(folder);
  const message = `${folder}, ${gibibytes(bavail * bsize)} free`;
  return bavail * bsize < LOW_SPACE_BYTES
    ? warning(message, 'Free some space; `ai sandbox prune` shows what can go.')
    : ok(message);
}

/** Starts the broker if there is none. With no sandbox running, it ends again by itself. */
export async function checkBroker(): Promise<Finding> {
  const pid = (): number | undefined => livePid(readCached<BrokerRecord>(brokerRecordPath())?.id ?? '');
  const wasRunning = pid() !== undefined;
  try {
    await broker.call('status', { names: [] }, { timeoutMs: PROBE_TIMEOUT_MS });
  } catch (error) {
    if (!pid()) throw error;
    return failed(
      `Process ${pid()} does not answer.`,
      `Run \`kill -9 ${pid()}\`. Sandboxes go on, and a new broker starts.`,
    );
  }
  return ok(wasRunning ? `running as process ${pid()}` : 'starts when needed');
}

export function checkSpares({ spare: wanted }: Config): Finding {
  const spares = spareFolders().flatMap((folder) => spareIn(folder) ?? []);
  const placeOf = ({ repo }: Spare): string => repo.root ?? repo.commonDir;
  const described = [...new Set(spares.map(placeOf))].map((place) => {
    const own = spares.filter((spare) => placeOf(spare) === place);
    const last = new Date(Math.max(...own.map(({ expiresAt }) => Date.parse(expiresAt))));
    const who = own.length > 1 ? `${own.length} wait` : `${own[0]?.plan.name} waits`;
    return `${who} for ${place} until ${last.toTimeString().slice(0, 5)}`;
  });
  return ok(described.join('; ') || (wanted ? 'none; one starts after each `create`' : 'turned off'));
}
