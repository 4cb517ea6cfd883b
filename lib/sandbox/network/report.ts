import type { Config } from '../config/types.ts';
import type { SandboxRecord } from '../records/record.ts';
import { logPath } from './defaults.ts';
import { type Grant, readGrants } from './grants.ts';
import { type NetworkLogEntry, readLog } from './log.ts';
import { entryFor, matches, parseRule } from './rules.ts';

export interface NetworkReport {
  branch: string;
  mode: Config['network']['mode'];
  /** Oldest first. */
  allowed: Seen[];
  blocked: Seen[];
  /** What `net allow` has added for the repository. */
  added: Grant[];
}

export interface Seen extends NetworkLogEntry {
  /** What to give `net allow` for it. */
  entry: string;
  /** Set on a blocked destination that the user has allowed since. */
  allowedSince?: true;
}

export function networkReport(record: SandboxRecord): NetworkReport {
  const added = readGrants(record.repo.commonDir);
  const rules = added.map((grant) => ({ ...grant, rule: parseRule(grant.entry) }));
  const lifted = (seen: NetworkLogEntry): boolean =>
    rules.some(
      ({ rule, ...grant }) =>
        rule && matches(rule, seen) && (seen.verdict === 'not-listed' || (seen.verdict === 'private' && grant.private)),
    );
  const log = readLog(logPath(record)).map(
    (seen): Seen => ({ ...seen, entry: entryFor(seen), ...(lifted(seen) && { allowedSince: true }) }),
  );
  return {
    branch: record.branch,
    mode: record.config.network.mode,
    allowed: log.filter(({ verdict }) => verdict === 'allowed'),
    blocked: log.filter(({ verdict }) => verdict !== 'allowed'),
    added,
  };
}

/** The blocked hosts that a plain `net allow` would open. Private ones have to be named. */
export function stillBlocked({ blocked }: NetworkReport): string[] {
  const waiting = blocked.filter(({ verdict, allowedSince }) => verdict === 'not-listed' && !allowedSince);
  return [...new Set(waiting.map(({ entry }) => entry))];
}
