import { existsSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { discard } from '../features.ts';
import { quarantineOf } from '../git/sync/import-objects.ts';
import type { Repository, SandboxRecord } from '../records/record.ts';
import { scanRecords } from '../records/store.ts';
import { unlessMissing } from '../shared/errors.ts';
import { Git } from '../shared/git.ts';
import { records } from '../shared/text.ts';
import { deleteFolder } from '../state/delete-folder.ts';
import { withLock } from '../state/lock.ts';

const KEEP_MS = 14 * 24 * 60 * 60 * 1000;

export interface Trashed {
  folder: string;
  record: SandboxRecord;
  removedAt: number;
  /** It is past its 14 days, or its deletion has begun. */
  expired: boolean;
}

/** The removed sandboxes of one repository or of all, newest first. */
export function listTrash(repo?: Repository): Trashed[] {
  return scanRecords('trash')
    .flatMap(({ folder, record }) => {
      if (!record || (repo && record.repo.commonDir !== repo.commonDir)) return [];
      const removedAt = Date.parse(record.removed?.at ?? record.createdAt);
      return [
        { folder, record, removedAt, expired: Date.now() - removedAt > KEEP_MS || !existsSync(join(folder, 'git')) },
      ];
    })
    .sort((a, b) => b.removedAt - a.removedAt);
}

/** Drops a sandbox's pins. Its branches, tags, notes and stashes stay for good, unless a branch of the host has them. */
async function releaseRefs(git: Git, prefix: string): Promise<void> {
  const refs = Object.entries(await git.refs(prefix));
  if (refs.length === 0) return;
  const input = `${refs.map(([, oid]) => oid).join('\n')}\n`;
  const unmerged = new Set(
    records(await git.text(['rev-list', '--stdin', '--not', '--branches', '--remotes'], { input })),
  );
  const stays = (ref: string, oid: string): boolean =>
    /^(heads|notes|stash|lost)\//.test(ref.slice(prefix.length)) ? unmerged.has(oid) : ref.startsWith(`${prefix}tags/`);
  await git.setRefs(Object.fromEntries(refs.filter(([ref, oid]) => !stays(ref, oid)).map(([ref]) => [ref, null])));
}

/** Not the sandbox's own lock, so that a new one of that branch need not wait for a long deletion. */
export function trashLock({ id }: SandboxRecord): string {
  return `trash-${id}`;
}

/** Deletes a removed sandbox for good. */
export function purge({ folder, record }: Trashed): Promise<void> {
  return withLock(trashLock(record), async () => {
    // It may have been restored meanwhile.
    if (!existsSync(folder)) return;
    // In one step it stops being restorable, so that half of it is never brought back.
    unlessMissing(() => renameSync(join(folder, 'git'), join(folder, 'git.deleted')));
    for (const part of ['git.deleted', 'workspace', 'home', 'share']) await deleteFolder(join(folder, part));
    for (const unit of ['', ...record.submodules.map((submodule) => submodule.unit)]) {
      const gitDir = join(record.repo.commonDir, unit);
      if (!existsSync(gitDir)) continue;
      await releaseRefs(new Git(gitDir), record.keptPrefix);
      await deleteFolder(quarantineOf(gitDir, record.id));
    }
    await discard(record);
    await deleteFolder(folder);
  });
}
