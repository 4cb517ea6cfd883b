import { existsSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import type { Engine, Plan } from '../backends/types.ts';
import { SANDBOX_LABEL } from '../lifecycle/plan.ts';
import { type BaseRecord, engineKey, type Repository } from '../records/record.ts';
import { namesIn } from '../shared/errors.ts';
import { digest } from '../state/hash.ts';
import { statePath } from '../state/home.ts';
import { readCached } from '../state/store.ts';

// A spare is an instance that was started ahead of time, over empty folders, with the plan of a repository's last
// `create`. Only the worker has run in it. Mounts follow a folder that is renamed, so the next `create` makes the
// spare's folder its own.

export interface Spare {
  repo: Repository;
  engine: Engine;
  plan: Plan;
  expiresAt: string;
  /** Of each mount's source. A file or folder that has been replaced since is not the one that the instance sees. */
  inodes: (number | undefined)[];
}

export const SPARE_FILE = 'spare.json';
/** Whoever deletes this file has the spare. */
export const READY_FILE = 'ready';

export type Likeness = Pick<BaseRecord, 'repo' | 'branch' | 'engine' | 'config'>;

/** Equal for sandboxes whose plans are likely to be. It starts the name of a spare's folder. */
export function spareKey({ repo, engine, config }: Likeness): string {
  // `auto` and the backend that it chose are the same, and a merge's check names the latter.
  return digest([repo.commonDir, engineKey(engine), { ...config, backend: engine.backend }]);
}

/** Where the engine shares the host's kernel, and so follows a renamed folder. */
export function usesSpare({ config, engine, branch }: Likeness): boolean {
  const local = engine.channel === 'socket' && process.platform === 'linux';
  return config.spare && local && branch !== undefined && ['docker', 'podman', 'bubblewrap'].includes(engine.backend);
}

export function spareFolders(): string[] {
  return namesIn(statePath('spares')).map((name) => statePath('spares', name));
}

export function isReady(folder: string): boolean {
  return existsSync(join(folder, READY_FILE));
}

/** The file stays in the folder of the sandbox that the spare became. */
export function spareIn(folder: string): Spare | undefined {
  return readCached<Spare>(join(folder, SPARE_FILE));
}

/** A plan, in the folder and under the names of another. */
export function movedPlan(
  plan: Plan,
  { folder, name, hostname, labels }: Pick<Plan, 'folder' | 'name' | 'hostname' | 'labels'>,
): Plan {
  const moved = (_key: string, value: unknown): unknown =>
    typeof value === 'string' && value.startsWith(`${plan.folder}/`) ? folder + value.slice(plan.folder.length) : value;
  const own = { ...plan.labels, [SANDBOX_LABEL]: labels[SANDBOX_LABEL] };
  return JSON.parse(JSON.stringify({ ...plan, folder, name, hostname, labels: own }, moved));
}

export function hasPlan(spare: Spare, plan: Plan): boolean {
  return isDeepStrictEqual(movedPlan(plan, spare.plan), spare.plan);
}

export function inodesOf({ mounts }: Plan): Spare['inodes'] {
  return mounts.map(({ source }) => statSync(source, { throwIfNoEntry: false })?.ino);
}
