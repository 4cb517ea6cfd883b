import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { namesIn } from './errors.ts';
import { type RunOptions, type RunResult, run } from './run.ts';
import { records } from './text.ts';

/** Our git calls run no hook or monitor, start no housekeeping, and stay out of nested repositories. */
const SETTINGS = [
  'core.hooksPath=/dev/null',
  'core.fsmonitor=false',
  'core.splitIndex=false',
  'core.untrackedCache=false',
  'index.sparse=false',
  'gc.auto=0',
  'maintenance.auto=false',
  'submodule.recurse=false',
].flatMap((setting) => ['-c', setting]);

/** Set in a hook or by `rebase --exec`, these would point our calls at another repository. */
export const LOCATORS =
  /^GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|NAMESPACE|PREFIX|(ALTERNATE_)?OBJECT_DIRECTOR(Y|IES))$/;

export function gitEnv(extra: NodeJS.ProcessEnv = {}): NodeJS.ProcessEnv {
  return {
    ...Object.fromEntries(Object.entries(process.env).filter(([name]) => !LOCATORS.test(name))),
    LC_ALL: 'C',
    GIT_OPTIONAL_LOCKS: '0',
    GIT_TERMINAL_PROMPT: '0',
    GIT_NO_REPLACE_OBJECTS: '1',
    ...extra,
  };
}

/** One git directory, named outright, so that no pointer file in a worktree decides what is opened. */
export class Git {
  constructor(
    readonly gitDir: string,
    readonly workTree?: string,
  ) {}

  /** `options.env` adds to the environment. */
  run(args: readonly string[], options: RunOptions = {}): Promise<RunResult> {
    const place = [`--git-dir=${this.gitDir}`, ...(this.workTree ? [`--work-tree=${this.workTree}`] : [])];
    const folder = ['-C', this.workTree ?? this.gitDir];
    return run('git', [...folder, ...place, ...SETTINGS, ...args], { ...options, env: gitEnv(options.env) });
  }

  async text(args: readonly string[], options?: RunOptions): Promise<string> {
    return (await this.run(args, options)).stdout.trimEnd();
  }

  /** The commit that a revision names, if any. */
  async resolve(revision: string): Promise<string | undefined> {
    const args = ['rev-parse', '--quiet', '--verify', '--end-of-options', `${revision}^{commit}`];
    return (await this.text(args, { allowFailure: true })) || undefined;
  }

  /** The object of each ref under the given prefixes, without symbolic refs. */
  async refs(...prefixes: string[]): Promise<Refs> {
    return (await this.listRefs(...prefixes)).refs;
  }

  /** The same, and what each symbolic ref names. */
  async listRefs(...prefixes: string[]): Promise<{ refs: Refs; symrefs: Record<string, string> }> {
    const output = await this.text(['for-each-ref', '--format=%(refname) %(objectname) %(symref)', ...prefixes]);
    const [refs, symrefs]: [Refs, Refs] = [{}, {}];
    // Indexed, since ten thousand rows take several times as long to destructure.
    const words = output.split(/[ \n]/);
    for (let at = 0; at + 1 < words.length; at += 3) {
      const target = words[at + 2];
      (target ? symrefs : refs)[words[at] as string] = target || (words[at + 1] as string);
    }
    return { refs, symrefs };
  }

  /** Sets refs, or deletes those given as `null`. Deletions go first, since `a` and `a/b` cannot both exist. */
  async setRefs(changes: Record<string, string | null>, expected?: Refs): Promise<void> {
    const old = (ref: string, oid: string | null): string =>
      expected ? ` ${expected[ref] ?? '0'.repeat(oid?.length ?? 0)}` : '';
    const entries = Object.entries(changes);
    for (const lines of [
      entries.filter(([, oid]) => !oid).map(([ref]) => `delete ${ref}${old(ref, null)}\n`),
      entries.filter(([, oid]) => oid).map(([ref, oid]) => `update ${ref} ${oid}${old(ref, oid)}\n`),
    ]) {
      if (lines.length > 0)
        await this.run([...PATIENT, 'update-ref', '--no-deref', '--stdin'], { input: lines.join('') });
    }
  }

  /** Those of the objects that are there. */
  async existing(oids: string[]): Promise<string[]> {
    const options = { input: [...oids, ''].join('\n'), env: NO_FETCH };
    const listing = oids.length > 0 ? await this.text(['cat-file', '--batch-check=%(objectname)'], options) : '';
    return records(listing).filter((line) => !line.includes(' '));
  }

  async isAncestor(ancestor: string, descendant: string): Promise<boolean> {
    return (
      (await this.run(['merge-base', '--is-ancestor', ancestor, descendant], { allowFailure: true })).exitCode === 0
    );
  }

  /** Whether it is a partial clone, some of whose packs refer to objects that it lacks. */
  hasPromisorPacks(): boolean {
    return namesIn(join(this.gitDir, 'objects/pack')).some((name) => name.endsWith('.promisor'));
  }

  /** The merge, rebase or the like that is under way in this git directory. */
  operation(): string | undefined {
    return Object.entries(OPERATIONS).find(([marker]) => existsSync(join(this.gitDir, marker)))?.[1];
  }
}

/** Object ids by full ref name. */
export type Refs = Record<string, string>;

/** What turns one set of refs into another, with `null` for those that go. */
export function changedRefs(before: Refs, after: Refs): Record<string, string | null> {
  const changes: Record<string, string | null> = {};
  for (const ref in before) if (!after[ref]) changes[ref] = null;
  for (const ref in after) if (before[ref] !== after[ref]) changes[ref] = after[ref] as string;
  return changes;
}

/** Waits for another git's ref locks, where the default gives up after a tenth of a second. */
export const PATIENT = ['-c', 'core.filesRefLockTimeout=3000', '-c', 'core.packedRefsTimeout=5000'];

/** In a partial clone, keeps a question about an object from fetching it. */
export const NO_FETCH = { GIT_NO_LAZY_FETCH: '1', GIT_ALLOW_PROTOCOL: '' };

const OPERATIONS = {
  'rebase-merge': 'rebase',
  'rebase-apply': 'rebase',
  MERGE_HEAD: 'merge',
  CHERRY_PICK_HEAD: 'cherry-pick',
  REVERT_HEAD: 'revert',
  sequencer: 'cherry-pick',
  BISECT_LOG: 'bisect',
};

export const GITLINK_MODE = '160000';

/** Who the product's own bookkeeping commits and reflog entries are by. */
export const BOOKKEEPER = {
  GIT_AUTHOR_NAME: 'agent-infra',
  GIT_AUTHOR_EMAIL: 'agent-infra@localhost',
  GIT_COMMITTER_NAME: 'agent-infra',
  GIT_COMMITTER_EMAIL: 'agent-infra@localhost',
};

export const OBJECT_ID = /^(?:[0-9a-f]{40}|[0-9a-f]{64})$/;
