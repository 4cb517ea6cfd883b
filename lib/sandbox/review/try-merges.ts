import { dirname, posix } from 'node:path';
import { inertArgs } from '../git/inert-git.ts';
import { readHostGitConfig } from '../gitconfig/host-config.ts';
import { branchRef } from '../records/record.ts';
import { inLanes } from '../shared/concurrency.ts';
import { NO_FETCH } from '../shared/git.ts';
import { makePrivateFolder } from '../state/home.ts';
import { writeStored } from '../state/store.ts';
import { mergeBaseOf, shortName } from './base.ts';
import { listChanges } from './changes.ts';
import type { Conflict, Known, Subject } from './conflicts.ts';
import { storeGit, withScratch } from './inert.ts';
import { mergeTrees } from './merge-trees.ts';

/** No new work starts after this. What is left is taken up by the next call. */
const BUDGET_MS = 1000;
const PATIENCE = { timeoutMs: 10_000, env: NO_FETCH };
const AT_ONCE = 4;
const MAX_PATHS = 20;

/** The paths and every folder above them, since a file also conflicts with a folder of its name. */
function withFolders(paths: string[]): Set<string> {
  const all = new Set(paths);
  for (const path of all) all.add(posix.dirname(path));
  return all;
}

/** Works out what the cache lacks, and stores it. Only branches that touch the same path are merged with each other. */
export async function tryMerges(
  subjects: Subject[],
  state: string,
  file: string,
  old?: Known,
): Promise<Known['found']> {
  const { repo } = (subjects[0] as Subject).record;
  const git = storeGit(repo);
  const inert = inertArgs(await readHostGitConfig(repo.commonDir));
  const known: Known = { complete: state, found: {}, changed: {}, conflicts: {} };
  const deadline = Date.now() + BUDGET_MS;

  const fill = async (
    table: 'changed' | 'conflicts',
    pairs: [string, string][],
    work: (pair: [string, string]) => Promise<string[]>,
  ): Promise<void> => {
    const distinct = new Map(pairs.map((pair) => [pair.join(), pair]));
    await inLanes([...distinct], AT_ONCE, async ([key, pair]) => {
      const answer = old?.[table][key] ?? (Date.now() < deadline ? await work(pair).catch(() => []) : undefined);
      if (answer) known[table][key] = answer;
      else known.complete = undefined;
    });
  };

  await fill(
    'changed',
    subjects.map(({ base, tip }) => [base, tip]),
    async ([base, tip]) => {
      const start = await mergeBaseOf(git, base, tip);
      if (start === base) known.conflicts[[base, tip].join()] = [];
      return start && start !== tip ? (await listChanges(git, start, tip, PATIENCE)).map(({ path }) => path) : [];
    },
  );
  const working = subjects.flatMap((subject) => {
    const paths = known.changed[[subject.base, subject.tip].join()] ?? [];
    return paths.length > 0 ? [{ ...subject, paths, reach: withFolders(paths) }] : [];
  });
  type Working = (typeof working)[number];
  const touches = (one: Working, other: Working): boolean => one.paths.some((path) => other.reach.has(path));
  const rivals = working.flatMap((one, at) =>
    working
      .slice(at + 1)
      .flatMap((other) => (touches(one, other) || touches(other, one) ? [[one, other] as const] : [])),
  );
  const pairs = [...working.map(({ base, tip }) => [base, tip]), ...rivals.map(([one, other]) => [one.tip, other.tip])];
  await withScratch(repo, makePrivateFolder(dirname(file)), (env) =>
    fill('conflicts', pairs as [string, string][], async (pair) => {
      const { conflicts } = known.conflicts[pair.join()]
        ? { conflicts: undefined }
        : await mergeTrees(repo, inert, pair, { ...PATIENCE, env: { ...NO_FETCH, ...env } });
      return conflicts?.length === 0 ? ['a renamed folder'] : (conflicts ?? []);
    }),
  );

  const add = ({ record }: Subject, kind: Conflict['kind'], name: string, paths: string[] = []): void => {
    const conflict = { with: name, kind, paths: paths.slice(0, MAX_PATHS) };
    if (paths.length > 0) known.found[record.name] = [...(known.found[record.name] ?? []), conflict];
  };
  for (const one of working) add(one, 'base', shortName(one.record.base), known.conflicts[[one.base, one.tip].join()]);
  for (const [one, other] of rivals) {
    if (one.record.base === branchRef(other.record) || other.record.base === branchRef(one.record)) continue;
    // One of them may have newer commits of the base, which are not its own doing. Git names a displaced file `path~id`.
    const shared = known.conflicts[[one.tip, other.tip].join()]
      ?.map((path) => path.replace(/~[0-9a-f]{40,}$/, ''))
      .filter((path) => one.reach.has(path) && other.reach.has(path));
    add(one, 'sandbox', other.record.branch, shared);
    add(other, 'sandbox', one.record.branch, shared);
  }
  writeStored(file, known);
  return known.found;
}
