import { SandboxError } from '../shared/errors.ts';
import { shellQuote } from '../shared/text.ts';
import { hasMovedTo, mayBeRenamed } from './drift.ts';
import { mainCheckout, type Place } from './locate.ts';
import { sandboxName } from './names.ts';
import type { Repository, SandboxRecord } from './record.ts';
import { listRecords, readRecord, type Stored, scanRecords } from './store.ts';

export const TASKS_FOLDER = '.agents/workspace';

export interface Target {
  branch: string;
  taskId?: string;
}

/** A repository's sandboxes, once they have followed it to a new place and their branches to new names. */
export async function recordsOf(place: Place, stored: Stored[] = scanRecords('sandboxes')): Promise<SandboxRecord[]> {
  const own = listRecords(place.repo, stored);
  const moved = listRecords(undefined, stored).filter((record) => hasMovedTo(record, place.repo));
  if (moved.length === 0 && !own.some(mayBeRenamed)) return own;
  const { followHost } = await import('../lifecycle/follow-host.ts');
  await followHost(place, moved);
  return listRecords(place.repo);
}

/** Takes a branch or a task id. A task's branch is the one recorded at create, whatever its file says by now. */
export async function resolveTarget(place: Place, typed: string, known?: SandboxRecord[]): Promise<Target> {
  const name = typed.trim();
  if (!/^TASK-\d{8}-\d{6}$/i.test(name)) return { branch: name };
  const taskId = name.toUpperCase();
  const recorded = (known ?? (await recordsOf(place))).find((record) => record.taskId === taskId);
  if (recorded) return { branch: recorded.branch, taskId };
  const { readTaskBranch } = await import('./tasks.ts');
  return { branch: readTaskBranch(await mainCheckout(place), taskId), taskId };
}

export function isSandboxOf(record: SandboxRecord, repo: Repository, branch: string): boolean {
  return record.branch === branch && record.repo.commonDir === repo.commonDir;
}

/** A sandbox keeps its folder when its branch is renamed or its repository moves, and then has to be looked for. */
export async function recordOfBranch(place: Place, branch: string): Promise<SandboxRecord | undefined> {
  const record = readRecord(sandboxName(place.repo.commonDir, branch));
  // The broker keeps a running sandbox's record up to date.
  if (record?.state === 'running' && isSandboxOf(record, place.repo, branch)) return record;
  return (await recordsOf(place)).find((each) => each.branch === branch);
}

/** The name for a branch's new sandbox. Commands that race to make it get the same one, and so the same lock. */
export function nameForBranch(repo: Repository, branch: string): string {
  for (let attempt = 0; ; attempt++) {
    const name = sandboxName(repo.commonDir, branch, attempt);
    const record = readRecord(name);
    if (!record || isSandboxOf(record, repo, branch)) return name;
  }
}

/** The sandbox of a branch or task id. Throws SANDBOX_NOT_FOUND. */
export async function findRecord(place: Place, typed: string): Promise<SandboxRecord> {
  const { branch } = await resolveTarget(place, typed);
  const record = await recordOfBranch(place, branch);
  if (record) return record;
  const others = listRecords(place.repo);
  const renamed = others.find(({ renamedFrom }) => renamedFrom === branch);
  if (renamed) {
    const message = `${branch} was renamed to ${renamed.branch}, and its sandbox with it.`;
    throw new SandboxError('SANDBOX_NOT_FOUND', message, `Use ${shellQuote(renamed.branch)} as its name.`);
  }
  const { didYouMean } = await import('../config/suggest.ts');
  const names = others.map((other) => other.branch);
  const message = `There is no sandbox for ${branch} in this repository${didYouMean(branch, names) || '.'}`;
  throw new SandboxError('SANDBOX_NOT_FOUND', message, `Make one with \`ai sandbox create ${shellQuote(branch)}\`.`);
}
