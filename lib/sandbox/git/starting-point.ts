import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { type GitConfigEntry, isOn, lastValue } from '../gitconfig/host-config.ts';
import type { Place } from '../records/locate.ts';
import { branchRef } from '../records/record.ts';
import { SandboxError, unlessMissing } from '../shared/errors.ts';
import { Git, type Refs } from '../shared/git.ts';
import { MIRRORED_PREFIXES } from '../shared/git-protocol.ts';
import { shellQuote } from '../shared/text.ts';
import { checkoutOf } from './branch.ts';
import { branchBusy, isMainWorktree } from './busy.ts';
import { clashingBranch } from './ref-name.ts';
import { withRepositoryLock } from './worktree.ts';

export interface StartingPoint {
  commit: string;
  newBranch: boolean;
  /** The remote whose branch of the same name a new branch starts from and tracks. */
  remote?: string;
  base: string;
  /** The host's branches, remote branches and tags. */
  refs: Refs;
  /** The branch that each `refs/remotes/<remote>/HEAD` names. */
  remoteHeads: Record<string, string>;
  /** Where the branch does not start as the user may think. */
  notice?: string;
}

interface Known {
  git: Git;
  refs: Refs;
  config: GitConfigEntry[];
  /** The branch that the user is on. */
  current?: string;
}

/** Git is asked only where the file names no branch, as with reftable. */
async function currentBranch(git: Git, refs: Refs): Promise<string | undefined> {
  const written = unlessMissing(() => readFileSync(join(git.gitDir, 'HEAD'), 'utf8').trim().slice('ref: '.length));
  if (written && Object.hasOwn(refs, written)) return written;
  const named = await git.text(['symbolic-ref', '--quiet', 'HEAD'], { allowFailure: true });
  return refs[named] ? named : undefined;
}

function remotesWith(branch: string, { refs, config }: Known): string[] {
  const remotes = new Set(config.flatMap(({ key }) => /^remote\.(.+)\.url$/.exec(key)?.[1] ?? []));
  return [...remotes].filter((remote) => refs[`refs/remotes/${remote}/${branch}`]);
}

/** The remote that a bare branch name means, as in `git switch`. */
function remoteFor(branch: string, known: Known): string | undefined {
  const having = remotesWith(branch, known);
  const preferred = lastValue(known.config, 'checkout.defaultRemote') ?? 'origin';
  const remote = having.length > 1 ? having.find((name) => name === preferred) : having[0];
  if (remote || having.length === 0) return remote;
  const hint = `Give one as the base, such as ${shellQuote(`${having[0]}/${branch}`)}.`;
  throw new SandboxError('AMBIGUOUS_BRANCH', `${branch} exists on several remotes: ${having.join(', ')}.`, hint);
}

/** The base's commit, and its ref where it is a branch. Only an unborn HEAD has neither. */
async function resolveBase(base: string | undefined, known: Known): Promise<{ commit?: string; ref?: string }> {
  const { git, refs, current } = known;
  if (current && (base ?? 'HEAD') === 'HEAD') return { commit: refs[current], ref: current };
  const commit = await git.resolve(base ?? 'HEAD');
  if (base === undefined) return { commit };
  const names = [base, `refs/heads/${base}`, `refs/remotes/${base}`];
  if (commit) return { commit, ref: names.find((name) => refs[name] === commit) };
  const remote = remoteFor(base, known);
  const ref = `refs/remotes/${remote}/${base}`;
  if (remote) return { commit: refs[ref], ref };
  const hint = 'Check the name, or run `git fetch`.';
  throw new SandboxError('BASE_NOT_FOUND', `${base} is not a branch, tag or commit here.`, hint);
}

/** Refuses a new branch that git cannot store, or that would hide the remote branch which the user meant. */
function refuseNewName(branch: string, known: Known): void {
  const { refs, config } = known;
  const meant = /^refs\/heads\/(.+)/.exec(branch)?.[1] ?? /^(?:refs\/remotes\/)?[^/]+\/(.+)/.exec(branch)?.[1];
  if (meant && (/^refs\/(heads|remotes)\//.test(branch) || refs[`refs/remotes/${branch}`])) {
    const hint = `Give the branch's own name: \`ai sandbox create ${shellQuote(meant)}\`.`;
    throw new SandboxError('INVALID_BRANCH', `${branch} names a remote branch or a full ref.`, hint);
  }
  const branches = Object.keys(refs)
    .filter((name) => name.startsWith('refs/heads/'))
    .map((name) => name.slice('refs/heads/'.length));
  const clash = clashingBranch(branch, branches, isOn(config, 'core.ignoreCase'));
  if (!clash) return;
  const message = `Git cannot store ${branch} beside the branch ${clash}.`;
  throw new SandboxError('BRANCH_CLASH', message, 'Choose another name.');
}

/** Decides where a branch's worktree starts, and refuses what git would. It changes nothing. */
export async function findStartingPoint(
  place: Place,
  branch: string,
  base: string | undefined,
  hostConfig: Promise<GitConfigEntry[]>,
): Promise<StartingPoint> {
  const git = new Git(place.gitDir);
  const [{ refs, symrefs }, config] = await Promise.all([git.listRefs(...MIRRORED_PREFIXES), hostConfig]);
  const remoteHeads = Object.fromEntries(Object.entries(symrefs).filter(([name]) => name.startsWith('refs/remotes/')));
  const known = { git, refs, config, current: await currentBranch(git, refs) };
  const ref = branchRef({ branch });
  if (refs[ref]) {
    const { repo } = place;
    // Git gives up on a worktree that another command is making or removing.
    const checkout = await withRepositoryLock(repo, () => checkoutOf({ repo, branch }));
    if (checkout) throw branchBusy(repo, branch, (isMainWorktree(repo, checkout) && repo.root) || checkout);
  }

  const from = await resolveBase(base, known);
  const countedFrom = (commit: string): string => (from.ref !== ref && from.ref) || from.commit || commit;
  const existing = refs[ref];
  if (existing) {
    const notice =
      base !== undefined && from.commit !== existing
        ? `${branch} exists already, so it stays at ${existing.slice(0, 7)} and does not start from ${base}. To start from there, choose a new branch name.`
        : undefined;
    return { commit: existing, newBranch: false, base: countedFrom(existing), refs, remoteHeads, notice };
  }

  refuseNewName(branch, known);
  const having = remotesWith(branch, known);
  const remote =
    base === undefined
      ? remoteFor(branch, known)
      : having.find((name) => from.ref === `refs/remotes/${name}/${branch}`);
  const commit = remote ? refs[`refs/remotes/${remote}/${branch}`] : from.commit;
  if (!commit) {
    const hint = 'Make a first commit, or give a branch as the base.';
    throw new SandboxError('NO_COMMITS', 'HEAD has no commit to start from.', hint);
  }
  const notice =
    !remote && having.length > 0
      ? `${branch} starts from ${base}, not from ${having[0]}/${branch}. Without a base it would have tracked that.`
      : undefined;
  return { commit, newBranch: true, remote, base: countedFrom(commit), refs, remoteHeads, notice };
}
