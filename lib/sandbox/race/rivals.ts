import type { SandboxRecord } from '../records/record.ts';
import type { Conflict } from '../review/conflicts.ts';
import { readRaces } from './store.ts';

/** Entrants with the same task are bound to conflict, and only one of them is meant to land. */
export function withoutRivals(records: SandboxRecord[], lists: Conflict[][]): Conflict[][] {
  const repos = new Map(records.map(({ repo }) => [repo.commonDir, repo]));
  const tasks = new Map<string, string>();
  for (const [folder, repo] of repos) {
    for (const { name, entrants } of readRaces(repo))
      for (const { branch, task } of entrants) tasks.set(`${folder}\0${branch}`, `${name}\0${task}`);
  }
  return records.map(({ repo, branch }, at) => {
    const taskOf = (name: string): string | undefined => tasks.get(`${repo.commonDir}\0${name}`);
    return (lists[at] ?? []).filter((conflict) => !taskOf(branch) || taskOf(conflict.with) !== taskOf(branch));
  });
}
