import type { Operation } from '../progress.ts';
import type { SandboxRecord } from '../records/record.ts';
import { type Stored, scanRecords } from '../records/store.ts';
import { toSandboxError } from '../shared/errors.ts';
import { diskUsage } from '../state/disk-usage.ts';

export interface PruneOptions extends Operation {
  /** Says what would go, and changes nothing. */
  dryRun?: boolean;
  /** Deletes every removed sandbox, and not only those whose 14 days are over. */
  trash?: boolean;
  /** A folder in a repository to look at too. Those that have sandboxes or trash always are. */
  repo?: string;
}

export interface Pruned {
  kind:
    | 'interrupted-create'
    | 'interrupted-rm'
    | 'ownerless'
    | 'trash'
    | 'instance'
    | 'spare'
    | 'service-data'
    | 'volume'
    | 'image'
    | 'agent-install'
    | 'setup-cache'
    | 'worktree-registration'
    | 'git-settings'
    | 'folder'
    | 'temporary'
    | 'lock';
  name: string;
  /** The space that it took. An image's includes the layers that it shares with others. */
  bytes: number;
}

export interface PruneReport {
  pruned: Pruned[];
  /** What holds work, or can still be restored. */
  kept: { name: string; bytes: number; reason: string }[];
  /** What could not be looked at or removed. The rest is pruned all the same. */
  problems: { code: string; message: string; hint: string }[];
}

/** One run of `prune`. */
export class Pass {
  readonly report: PruneReport = { pruned: [], kept: [], problems: [] };
  /** The folders of sandboxes that are gone, or in a dry run would be, so that what only they needed goes too. */
  readonly gone = new Set<string>();

  constructor(readonly options: PruneOptions) {}

  /** Notes a failure, so that one engine that is down does not stop the rest. */
  async attempt(work: () => unknown): Promise<void> {
    this.options.signal?.throwIfAborted();
    try {
      await work();
    } catch (error) {
      this.options.signal?.throwIfAborted();
      const { code, message, hint } = toSandboxError(error);
      if (!this.report.problems.some((known) => known.message === message))
        this.report.problems.push({ code, message, hint });
    }
  }

  /** Removes one thing. `path` is what is measured. */
  drop(kind: Pruned['kind'], name: string, remove: () => unknown, path?: string): Promise<void> {
    return this.attempt(async () => {
      const bytes = path ? await diskUsage(path) : 0;
      if (!this.options.dryRun) await remove();
      if (path) this.gone.add(path);
      this.report.pruned.push({ kind, name, bytes });
    });
  }

  /** The folders of sandboxes, live or removed, that this run leaves. */
  remaining(): Stored[] {
    // A sandbox that `rm` or `restore` moves meanwhile is seen at least once.
    return (['sandboxes', 'trash', 'sandboxes'] as const)
      .flatMap((place) => scanRecords(place))
      .filter(({ folder }) => !this.gone.has(folder));
  }

  /** The sandboxes that exist or can be restored. None where a record cannot be read, since it might own anything. */
  possibleOwners(): SandboxRecord[] | undefined {
    const stored = this.remaining();
    return stored.some(({ record }) => !record) ? undefined : stored.flatMap(({ record }) => record ?? []);
  }

  async keep(name: string, path: string, reason: string): Promise<void> {
    this.report.kept.push({ name, bytes: await diskUsage(path), reason });
  }
}
