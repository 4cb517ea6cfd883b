import { existsSync } from 'node:fs';
import { dirname } from 'node:path';
import { type GitConfigEntry, isOn, lastValue } from '../gitconfig/host-config.ts';
import type { Place } from '../records/locate.ts';
import { branchRef } from '../records/record.ts';
import { SandboxError } from '../shared/errors.ts';
import { Git, type Refs } from '../shared/git.ts';
import { MIRRORED_PREFIXES } from '../shared/git-protocol.ts';
import { records } from '../shared/text.ts';
import { clashingBranch } from './ref-name.ts';

export interface StartingPoint {
  commit: string;
  newBranch: boolean;
  /** The remote branch that a new branch starts from and tracks. */
  track?: string;
  base: string;
  /** The host's branches, remote branches and tags. */
  refs: Refs;
}

function remoteBranch(branch: string, refs: Refs, config: GitConfigEntry[]): string | undefined {
  const remotes = new Set(config.flatMap(({ key }) => /^remote\.(.+)\.url$/.exec(key)?.[1] ?? []));
  const having = [...remotes].filter((remote) => refs[`refs/remotes/${remote}/${branch}`]);
  const preferred = lastValue(config, 'checkout.defaultRemote') ?? 'origin';
  const remote = having.length > 1 ? having.find((name) => name === preferred) : having[0];
  if (remote || having.length === 0) return remote && `refs/remotes/${remote}/${branch}`;
  const hint = `Name one as the base: \`ai sandbox create ${branch} ${having[0]}/${branch}\`.`;
  throw new SandboxError('AMBIGUOUS_BRANCH', `${branch} exists on several remotes: ${having.join(', ')}.`, hint);
}

/** Decides where a branch's worktree starts, and refuses what git would. It changes nothing. */
export async function findStartingPoint(
  place: Place,
  branch: string,
  base: string | undefined,
  hostConfig: Promise<GitConfigEntry[]>,
): Promise<StartingPoint> {
  const git = new Git(place.gitDir);
  const format = '--format=%(refname)%00%(objectname)%00%(symref)%00%(HEAD)%00%(worktreepath)';
  const [listing, config] = await Promise.all([git.text(['for-each-ref', format, ...MIRRORED_PREFIXES]), hostConfig]);
  const rows = records(listing)
    .map((line) => line.split('\0'))
    .filter(([, , target]) => !target);
  const refs: Refs = Object.fromEntries(rows);
  const ref = branchRef({ branch });
  const current = rows.find(([, , , head]) => head === '*')?.[0];

  const busyAt = rows.find(([name]) => name === ref)?.[4];
  const { commonDir } = place.repo;
  if (busyAt && !(isOn(config, 'core.bare') && [commonDir, dirname(commonDir)].includes(busyAt))) {
    const hint = !existsSync(busyAt)
      ? 'That folder is gone. Run `ai sandbox prune` if it was a sandbox, or else `git worktree prune`.'
      : `Switch that checkout to another branch, or start a new one from it: \`ai sandbox create <name> ${branch}\`.`;
    throw new SandboxError('BRANCH_BUSY', `${branch} is checked out in ${busyAt}.`, hint);
  }

  const baseCommit = base === undefined && current ? refs[current] : await git.resolve(base ?? 'HEAD');
  if (base !== undefined && !baseCommit) {
    throw new SandboxError(
      'BASE_NOT_FOUND',
      `${base} is not a branch, tag or commit here.`,
      'Check the name, or run `git fetch`.',
    );
  }
  const named =
    base === undefined || base === 'HEAD'
      ? current
      : [`refs/heads/${base}`, `refs/remotes/${base}`].find((name) => refs[name] === baseCommit);
  const from = (commit: string): string => (named !== ref && named) || baseCommit || commit;

  const existing = refs[ref];
  if (existing) {
    if (
      base !== undefined &&
      baseCommit &&
      !(await git.run(['merge-base', baseCommit, existing], { allowFailure: true })).stdout
    ) {
      throw new SandboxError(
        'BASE_UNRELATED',
        `${branch} exists and shares no history with ${base}.`,
        'Leave the base out, or choose a new branch name.',
      );
    }
    return { commit: existing, newBranch: false, base: from(existing), refs };
  }

  const branches = Object.keys(refs).flatMap((name) => /^refs\/heads\/(.*)/.exec(name)?.[1] ?? []);
  const clash = clashingBranch(branch, branches, isOn(config, 'core.ignoreCase'));
  if (clash)
    throw new SandboxError(
      'BRANCH_CLASH',
      `Git cannot store ${branch} beside the branch ${clash}.`,
      'Choose another name.',
    );

  const sameNameRemote = named?.startsWith('refs/remotes/') && named.endsWith(`/${branch}`) ? named : undefined;
  const track = base === undefined ? remoteBranch(branch, refs, config) : sameNameRemote;
  const commit = track ? refs[track] : baseCommit;
  if (!commit)
    throw new SandboxError('NO_COMMITS', 'This repository has no commit to start from.', 'Make a first commit.');
  return { commit, newBranch: true, track, base: from(commit), refs };
}
