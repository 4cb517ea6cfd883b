import { callIfRunning } from '../broker/client.ts';
import type { LiveStatus } from '../broker/services.ts';
import { describe, type Observed, type SandboxInfo } from '../lifecycle/describe.ts';
import { observe } from '../lifecycle/observe.ts';
import { networkReport, stillBlocked } from '../network/report.ts';
import type { Repository, SandboxRecord } from '../records/record.ts';
import { listRecords } from '../records/store.ts';
import { type Conflict, findConflicts } from '../review/conflicts.ts';
import type { Usage } from '../shared/activity-protocol.ts';

const PATIENCE = { timeoutMs: 5000 };
/** Looking at a sandbox that has no channel takes git and the engine. One that was stopped on purpose hardly changes. */
const STALE_MS = { stopped: 120_000, other: 10_000 };

/** The base can move, or a commit be amended, with no count changing. */
const CONFLICTS_MS = 20_000;

export interface Watched extends SandboxInfo {
  /** `null` until it has been measured, and where nothing runs. */
  usage: Usage | null;
  /** The hosts that it was refused, and that `net allow` would open. */
  blockedHosts: string[];
}

export interface OverviewRow {
  record: SandboxRecord;
  info: Watched;
}

/** How the sandboxes of a repository, or of all, stand. It is cheap to ask often: while they are idle, it runs nothing. */
export class Overview {
  #observed = new Map<string, { state: string; until: number; observed: Observed }>();

  #conflicts = { key: '', until: 0, finding: false, found: new Map<string, Conflict[]>() };

  constructor(private readonly repo: Repository | undefined) {}

  async read(): Promise<OverviewRow[]> {
    const records = listRecords(this.repo);
    const request = { names: records.map(({ name }) => name), watching: true };
    const live = await callIfRunning<(LiveStatus | null)[]>('status', request, PATIENCE).catch(() => undefined);
    await this.#observe(records.filter((_, at) => !live?.[at]));
    await this.#findConflicts(records, live);
    return records.map((record, at) => {
      const observed = this.#observed.get(record.id)?.observed ?? { state: 'running', ...live?.[at] };
      const blockedHosts = stillBlocked(networkReport(record));
      return {
        record,
        info: {
          ...describe(record, observed, this.#conflicts.found.get(record.id)),
          usage: live?.[at]?.usage ?? null,
          blockedHosts,
        },
      };
    });
  }

  /** Only the first look waits for git's trial merges. */
  async #findConflicts(records: SandboxRecord[], live: (LiveStatus | null)[] | undefined): Promise<void> {
    const key = records.map(({ id }, at) => `${id} ${live?.[at]?.counts?.ahead}`).join();
    const last = this.#conflicts;
    if (last.finding || (key === last.key && Date.now() < last.until)) return;
    last.finding = true;
    const finding = findConflicts(records).then((lists) => {
      const found = new Map(records.map(({ id }, at) => [id, lists[at] ?? []]));
      this.#conflicts = { key, until: Date.now() + CONFLICTS_MS, finding: false, found };
    });
    if (last.until === 0) await finding;
  }

  async #observe(records: SandboxRecord[]): Promise<void> {
    const fresh = [...this.#observed].filter(
      ([id, { state, until }]) => Date.now() < until && records.some((one) => one.id === id && one.state === state),
    );
    this.#observed = new Map(fresh);
    const stale = records.filter(({ id }) => !this.#observed.has(id));
    for (const [at, observed] of (await observe(stale)).entries()) {
      const { id, state } = stale[at] as SandboxRecord;
      const until = Date.now() + STALE_MS[state === 'stopped' ? state : 'other'];
      this.#observed.set(id, { state, until, observed });
    }
  }
}
