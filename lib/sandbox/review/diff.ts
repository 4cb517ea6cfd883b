import { posix } from 'node:path';
import { Writable } from 'node:stream';
import { workerOf } from '../broker/client.ts';
import { inertArgs } from '../git/inert-git.ts';
import { readHostGitConfig } from '../gitconfig/host-config.ts';
import { PATIENCE } from '../lifecycle/stop.ts';
import type { Operation } from '../progress.ts';
import { currentRecord } from '../records/current.ts';
import { branchRef, type SandboxRecord, sandboxFolder, worktreeGit } from '../records/record.ts';
import { SandboxError } from '../shared/errors.ts';
import type { Git } from '../shared/git.ts';
import type { RunOptions } from '../shared/run.ts';
import { someOf } from '../shared/text.ts';
import { mergeBaseOf, shortName } from './base.ts';
import { type Change, DIFF_TREE, listChanges } from './changes.ts';
import { type Flag, flagChanges } from './flags.ts';
import { freshenFiles } from './freshen.ts';
import { NO_INDEX, storeGit, withScratch } from './inert.ts';
import { snapshot } from './snapshot.ts';

const MAX_PATCH_BYTES = 32 * 1024 * 1024;

export interface DiffOptions extends Operation {
  /** What to compare with, from where the branch left it. Defaults to the sandbox's base. */
  base?: string;
  /** Leaves uncommitted work out. */
  committed?: boolean;
  /** Files and folders, from the top of the worktree. `flagged` still covers every change. */
  paths?: string[];
  /** `false` leaves the patch out. */
  patch?: boolean;
}

export interface FileDiff extends Pick<Change, 'path' | 'oldPath' | 'status' | 'additions' | 'deletions' | 'binary'> {
  /** Whether some of its change is not committed. */
  uncommitted: boolean;
}

/** Names and text are as the sandbox wrote them, control characters included. */
export interface Diff {
  branch: string;
  base: string;
  /** The commit that the changes start from, and the branch's tip. */
  mergeBase: string;
  head: string;
  commits: number;
  flagged: Flag[];
  files: FileDiff[];
  additions: number;
  deletions: number;
  /** Work that this diff does not show. */
  warnings: string[];
  patch?: string;
  /** Whether the patch was cut at 32 MiB. */
  truncated: boolean;
}

async function findStart(
  record: SandboxRecord,
  head: string,
  asked?: string,
): Promise<{ base: string; mergeBase: string }> {
  const git = storeGit(record.repo);
  // The base may have been deleted since.
  for (const base of asked === undefined ? [record.base, record.start.commit] : [asked]) {
    const mergeBase = await mergeBaseOf(git, base, head);
    if (mergeBase) return { base: shortName(base), mergeBase };
  }
  const message = `${shortName(asked ?? record.base)} is not a branch, tag or commit that shares history with ${record.branch}.`;
  throw new SandboxError('BASE_NOT_FOUND', message, 'Name another with --base.');
}

function refuseOutside(paths: string[]): void {
  const outside = paths.find((path) => path === '' || /^(\/|\.\.(\/|$))/.test(posix.normalize(path)));
  if (outside === undefined) return;
  const message = `${JSON.stringify(outside)} is not a path in the worktree.`;
  throw new SandboxError('USAGE', message, 'Give paths from its top, such as src/index.js.');
}

async function readPatch(git: Git, args: string[], options: RunOptions): Promise<Pick<Diff, 'patch' | 'truncated'>> {
  const chunks: Buffer[] = [];
  let size = 0;
  const output = new Writable({
    write(chunk: Buffer, _encoding, done): void {
      if (size < MAX_PATCH_BYTES) chunks.push(chunk);
      size += chunk.length;
      done();
    },
  });
  const command = ['-c', 'core.quotePath=false', '--literal-pathspecs', ...DIFF_TREE, '-p', '-M', ...args];
  await git.run(command, { ...options, env: { ...NO_INDEX, ...options.env }, output });
  return { patch: Buffer.concat(chunks).toString('utf8', 0, MAX_PATCH_BYTES), truncated: size > MAX_PATCH_BYTES };
}

/** Host git stays out of submodules, so only the sandbox can tell. */
async function changedSubmodules(record: SandboxRecord): Promise<string[]> {
  if (record.submodules.length === 0) return [];
  const changes =
    record.changesAtStop ??
    (await workerOf(record)
      .call('git.changes', {}, PATIENCE)
      .catch(() => []));
  return record.submodules.map(({ path }) => path).filter((path) => Array.isArray(changes) && changes.includes(path));
}

/** A sandbox's committed and uncommitted work against its base, as the host sees it. It starts nothing. */
export async function diffSandbox(sandbox: SandboxRecord, options: DiffOptions = {}): Promise<Diff> {
  const record = currentRecord(sandbox);
  const { repo, branch } = record;
  const { committed, paths = [], signal } = options;
  refuseOutside(paths);
  const git = storeGit(repo);
  const [sync, config] = await Promise.all([
    freshenFiles(record, options),
    readHostGitConfig(worktreeGit(record).gitDir),
  ]);
  return withScratch(repo, sandboxFolder(record.name), async (env, folder) => {
    const scratch = { env, signal };
    const inert = inertArgs(config, record.config.git.trusted_filters);
    const [work, submodules] = committed
      ? []
      : await Promise.all([snapshot(record, inert, folder, scratch), changedSubmodules(record)]);
    const head = work?.head ?? (await git.text(['rev-parse', '--verify', branchRef(record)]));
    const tree = work?.tree ?? head;
    const { base, mergeBase } = await findStart(record, head, options.base);
    const [all, landing, chosen, commits, text] = await Promise.all([
      listChanges(git, mergeBase, tree, { ...scratch, counted: true }),
      tree === head || head === mergeBase ? [] : listChanges(git, mergeBase, head),
      paths.length > 0 ? listChanges(git, mergeBase, tree, { ...scratch, counted: true, paths }) : undefined,
      git.text(['rev-list', '--count', `${mergeBase}..${head}`, '--']),
      options.patch === false ? { truncated: false } : readPatch(git, [mergeBase, tree, '--', ...paths], scratch),
    ]);
    const files = (chosen ?? all).map(({ path, oldPath, status, additions, deletions, binary }) => ({
      path,
      oldPath,
      status,
      additions,
      deletions,
      binary,
      uncommitted: !!work?.uncommitted.has(path),
    }));
    const total = (key: 'additions' | 'deletions'): number => files.reduce((sum, file) => sum + file[key], 0);
    const warn = (what: string, names: string[] = []): string[] =>
      names.length > 0 ? [`${what}: ${someOf(names)}.`] : [];
    // A file can be committed with one content and left in the worktree with another, and it is the first that lands.
    const covered = landing.map(({ path }) => path).filter((path) => work?.uncommitted.has(path));
    const flags = await Promise.all(
      [covered.length > 0 ? landing : [], all].map((changes) =>
        flagChanges(record, config, mergeBase, changes, scratch),
      ),
    );
    const warnings = [
      ...(sync.message ? [`${sync.message} ${sync.hint}`] : []),
      ...warn('Uncommitted edits cover what was committed, which --committed shows', covered),
      ...warn('Nested repositories are not shown', work?.nestedRepositories),
      ...warn('Uncommitted work in submodules is not shown', submodules),
    ];
    return {
      branch,
      base,
      mergeBase,
      head,
      commits: Number(commits),
      flagged: [...new Map(flags.flat().map((flag) => [flag.path, flag])).values()],
      files,
      additions: total('additions'),
      deletions: total('deletions'),
      warnings,
      ...text,
    };
  });
}
