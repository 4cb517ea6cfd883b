import { SandboxError } from '../shared/errors.ts';
import { shellQuote } from '../shared/text.ts';
import { mainCheckout, type Place } from './locate.ts';
import { sandboxName } from './names.ts';
import type { SandboxRecord } from './record.ts';
import { listRecords, readRecord } from './store.ts';

export const TASKS_FOLDER = '.agents/workspace';

export interface Target {
  branch: string;
  taskId?: string;
}

/** Takes a branch or a task id. A task's branch is the one recorded at create, whatever its file says by now. */
export async function resolveTarget(place: Place, typed: string, known?: SandboxRecord[]): Promise<Target> {
  const name = typed.trim();
  if (!/^TASK-\d{8}-\d{6}$/i.test(name)) return { branch: name };
  const taskId = name.toUpperCase();
  const recorded = (known ?? listRecords(place.repo)).find((record) => record.taskId === taskId);
  if (recorded) return { branch: recorded.branch, taskId };
  const { readTaskBranch } = await import('./tasks.ts');
  return { branch: readTaskBranch(await mainCheckout(place), taskId), taskId };
}

export function recordOfBranch({ repo }: Pick<Place, 'repo'>, branch: string): SandboxRecord | undefined {
  const record = readRecord(sandboxName(repo.commonDir, branch));
  if (!record || (record.branch === branch && record.repo.commonDir === repo.commonDir)) return record;
  throw new SandboxError('NAME_CLASH', `${branch} and ${record.branch} map to one folder.`, 'Use another branch name.');
}

/** The sandbox of a branch or task id. Throws SANDBOX_NOT_FOUND. */
export async function findRecord(place: Place, typed: string): Promise<SandboxRecord> {
  const { branch } = await resolveTarget(place, typed);
  const record = recordOfBranch(place, branch);
  if (record) return record;
  const { didYouMean } = await import('../config/suggest.ts');
  const others = listRecords(place.repo).map((other) => other.branch);
  const message = `There is no sandbox for ${branch} in this repository${didYouMean(branch, others) || '.'}`;
  throw new SandboxError('SANDBOX_NOT_FOUND', message, `Make one with \`ai sandbox create ${shellQuote(branch)}\`.`);
}
