import { join } from 'node:path';
import { type SandboxRecord, worktreeGitDir } from '../records/record.ts';
import { fromLatin1, isStorable, nulInput } from '../shared/byte-paths.ts';
import { codeOf, SandboxError } from '../shared/errors.ts';
import { Git } from '../shared/git.ts';
import { copyIndex } from '../shared/move-branch.ts';
import type { RunOptions } from '../shared/run.ts';
import { readStatus } from '../shared/status.ts';

const PATIENCE_MS = 60_000;

export interface Snapshot {
  /** The worktree as `git add -A` would stage it. */
  tree: string;
  /** The commit that the worktree was on. */
  head: string;
  uncommitted: Set<string>;
  nestedRepositories: string[];
}

async function take(record: SandboxRecord, inert: string[], folder: string, options: RunOptions): Promise<Snapshot> {
  const git = new Git(worktreeGitDir(record), record.worktree);
  const index = join(folder, 'index');
  copyIndex(join(git.gitDir, 'index'), index);
  const aside = { ...options, env: { ...options.env, GIT_INDEX_FILE: index }, timeoutMs: PATIENCE_MS, group: true };
  const settings = [...inert, '-c', `lfs.storage=${join(folder, 'lfs')}`, '-c', 'core.safecrlf=false'];
  const { head, entries } = await readStatus(git, settings, aside);
  if (!head) {
    const hint = 'See `ai sandbox ls` for how to bring it back.';
    throw new SandboxError('UNSYNCED_WORK', `The host no longer has the branch ${record.branch}.`, hint);
  }
  const nested = entries.filter(({ path }) => path.endsWith('/')).map(({ path }) => fromLatin1(path));
  const files = entries.filter(({ path }) => !path.endsWith('/'));
  const present = files.filter(({ path, exists }) => exists && isStorable(record.worktree, path));
  const kept = new Set(present);
  const gone = files.filter((entry) => !kept.has(entry) && !entry.gitlink);
  for (const [flags, list] of [
    [['--force-remove'], gone],
    [['--add', '--remove', '--replace'], present],
  ] as const) {
    const input = nulInput(list.map(({ path }) => path));
    if (list.length > 0) await git.run([...settings, 'update-index', ...flags, '-z', '--stdin'], { ...aside, input });
  }
  const tree = files.length > 0 ? await git.text([...settings, 'write-tree', '--missing-ok'], aside) : head;
  return { tree, head, uncommitted: new Set(files.map(({ path }) => fromLatin1(path))), nestedRepositories: nested };
}

/** Makes a tree of the worktree as the host sees it, with its index and objects in a scratch folder. */
export function snapshot(
  record: SandboxRecord,
  inert: string[],
  folder: string,
  options: RunOptions,
): Promise<Snapshot> {
  return take(record, inert, folder, options).catch((error) => {
    if (codeOf(error) !== 'COMMAND_TIMEOUT') throw error;
    const hint = 'Look for a huge file, or a FIFO named .gitignore or .gitattributes. --committed reads no files.';
    throw new SandboxError('COMMAND_TIMEOUT', `Git could not read the worktree of ${record.branch} in a minute.`, hint);
  });
}
