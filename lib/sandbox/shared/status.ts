import { GITLINK_MODE, type Git } from './git.ts';
import type { RunOptions } from './run.ts';
import { records } from './text.ts';

/** A path at which HEAD, the index and the worktree do not all agree. */
export interface StatusEntry {
  /** In Latin-1, which keeps any name byte for byte. An untracked repository ends in a slash. */
  path: string;
  /** Whether git saw anything there in the worktree. */
  exists: boolean;
  gitlink: boolean;
  intentToAdd: boolean;
  /** What the index has, as `mode oid stage`. Absent for an untracked path. */
  staged?: string[];
}

export interface Status {
  /** Absent on a branch with no commit. */
  head?: string;
  entries: StatusEntry[];
}

function parseEntry(line: string): StatusEntry {
  if (line.startsWith('?')) return { path: line.slice(2), exists: true, gitlink: false, intentToAdd: false };
  const words = line.split(' ');
  const unmerged = words[0] === 'u';
  const [worktreeMode, pathAt] = unmerged ? [words[6], 10] : [words[5], 8];
  const stages = unmerged
    ? [1, 2, 3].map((stage) => `${words[2 + stage]} ${words[6 + stage]} ${stage}`)
    : [`${words[4]} ${words[7]} 0`];
  return {
    path: words.slice(pathAt).join(' '),
    exists: Number(worktreeMode) !== 0,
    gitlink: worktreeMode === GITLINK_MODE,
    intentToAdd: !unmerged && words[1] === '.A',
    staged: stages.filter((stage) => !stage.startsWith('000000')),
  };
}

/** One `git status`, which does not look at the files of submodules. `settings` are `-c` arguments. */
export async function readStatus(git: Git, settings: string[] = [], options: RunOptions = {}): Promise<Status> {
  const format = ['--porcelain=v2', '-z', '--branch', '--no-ahead-behind', '--no-renames'];
  const args = [...settings, 'status', ...format, '--untracked-files=all', '--ignore-submodules=dirty'];
  const lines = records((await git.run(args, { ...options, encoding: 'latin1' })).stdout, '\0');
  return {
    head: lines.map((line) => /^# branch\.oid (\w+)$/.exec(line)?.[1]).find(Boolean),
    entries: lines.filter((line) => !line.startsWith('#')).map(parseEntry),
  };
}
