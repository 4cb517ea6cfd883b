import { branchRef, repositoryFolder, type SandboxRecord } from '../records/record.ts';
import { listRecords } from '../records/store.ts';
import { Git } from '../shared/git.ts';
import { someOf } from '../shared/text.ts';
import { readCached } from '../state/store.ts';

export interface Conflict {
  /** The base, or the other sandbox's branch. */
  with: string;
  kind: 'base' | 'sandbox';
  /** Up to 20. */
  paths: string[];
}

/** A sandbox that may have commits of its own, with its base's tip and its own. */
export interface Subject {
  record: SandboxRecord;
  base: string;
  tip: string;
}

/** Kept for each repository. Keys are pairs of commits, so nothing in it goes stale. */
export interface Known {
  /** The pairs of base and tip that `found` is the whole answer for. */
  complete?: string;
  found: Record<string, Conflict[]>;
  /** What a tip has changed since it left its base. */
  changed: Record<string, string[]>;
  conflicts: Record<string, string[]>;
}

async function inRepository(asked: SandboxRecord[]): Promise<Known['found']> {
  const { repo } = asked[0] as SandboxRecord;
  const group = asked.length === 1 ? listRecords(repo) : asked;
  const refs = await new Git(repo.commonDir).refs(
    ...new Set(group.flatMap((record) => [branchRef(record), record.base])),
  );
  const subjects = group.flatMap((record): Subject[] => {
    const [tip, base = record.start.commit] = [refs[branchRef(record)], refs[record.base]];
    return tip && tip !== base ? [{ record, base, tip }] : [];
  });
  if (subjects.length === 0) return {};
  const file = repositoryFolder(repo, 'conflicts.json');
  const known = readCached<Known>(file);
  const state = subjects.map(({ record, base, tip }) => `${record.name} ${record.branch} ${base} ${tip}`).join('\n');
  if (known?.complete === state) return known.found;
  return (await import('./try-merges.ts')).tryMerges(subjects, state, file, known);
}

/**
 * For each sandbox, where its commits would conflict with its base or with another sandbox: any of its repository's if it is
 * asked about alone, and else one of those given. While no branch
 * moves this takes one git command for each repository. It never throws: what git cannot tell counts as no conflict.
 */
export async function findConflicts(records: SandboxRecord[]): Promise<Conflict[][]> {
  const groups = [...new Set(records.map(({ repo }) => repo.commonDir))].map((commonDir) =>
    inRepository(records.filter(({ repo }) => repo.commonDir === commonDir)).catch(() => ({})),
  );
  const found: Known['found'] = Object.assign({}, ...(await Promise.all(groups)));
  const lists = records.map(({ name }) => found[name] ?? []);
  if (!lists.flat().some(({ kind }) => kind === 'sandbox')) return lists;
  return (await import('../race/rivals.ts')).withoutRivals(records, lists);
}

/** One line for the base, and one for all other sandboxes. */
export function conflictWarnings(conflicts: Conflict[]): string[] {
  return (['base', 'sandbox'] as const).flatMap((kind) => {
    const some = conflicts.filter((conflict) => conflict.kind === kind);
    const [names, paths] = [some.map((conflict) => conflict.with), new Set(some.flatMap((conflict) => conflict.paths))];
    const next =
      kind === 'base' ? `Merge ${names[0]} into it inside the sandbox.` : 'The later to land must resolve that.';
    return some.length > 0 ? `Would conflict with ${someOf(names, 3)} in ${someOf([...paths], 3)}. ${next}` : [];
  });
}
