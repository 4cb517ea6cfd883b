import type { PushRequest, PushResult } from '../shared/remote-protocol.ts';
import type { Access } from './access.ts';
import { fetchWanted } from './fetch.ts';
import { usesLfs } from './lfs.ts';
import { forSandbox, remoteFailure, remoteGit } from './remote-git.ts';
import type { Remote } from './remote-list.ts';

/** Why a sandbox on `branch` may not make a push, if it may not. */
export function pushRefusal({ ref, commit }: PushRequest, branch: string): string | undefined {
  if (ref !== `refs/heads/${branch}`) return `this sandbox pushes only its own branch, ${branch}`;
  return commit === '' ? 'delete the branch from the host' : undefined;
}

/** Pushes the host's copy of the branch, which must be at the commit that was asked for. */
export async function pushBranch(
  access: Access,
  remote: Remote,
  { ref, commit, replaces, dryRun }: PushRequest,
): Promise<PushResult> {
  const tip = await remoteGit(access, ['rev-parse', '--verify', '--quiet', ref]);
  if (tip.stdout.trim() !== commit) {
    return { refused: "only the branch's tip can be pushed, once it has synced to the host", messages: '' };
  }
  if (!dryRun && usesLfs(access)) {
    const upload = await remoteGit(access, ['lfs', 'push', remote.name, commit]);
    if (upload.exitCode !== 0) throw remoteFailure(`lfs push ${remote.name}`, upload);
  }
  if (replaces && !dryRun) {
    // What a forced push takes off the remote stays in the reflog of the host's remote-tracking branch.
    const tracking = [`+${ref}:${ref.replace('refs/heads/', () => `refs/remotes/${remote.name}/`)}`];
    await fetchWanted(access, { ...remote, tracking }, [ref]);
  }
  const result = await remoteGit(access, [
    ...['push', '--porcelain', '--no-follow-tags', '--recurse-submodules=no'],
    ...(replaces ? [`--force-with-lease=${ref}:${replaces}`] : []),
    ...(dryRun ? ['--dry-run'] : []),
    ...['--', remote.name, `${commit}:${ref}`],
  ]);
  const messages = forSandbox(result.stderr.match(/^remote:.*\n/gm)?.join('') ?? '');
  if (result.exitCode === 0) return { messages };
  const why = /^!\t.*\t\[[a-z ]+\] \((.*)\)$/m.exec(result.stdout)?.[1];
  if (why === undefined) throw remoteFailure(`push ${remote.name}`, result);
  // Git knows the helper's words for these, and adds its usual advice.
  return { refused: forSandbox(why.replace('non-fast-forward', 'non-fast forward')), messages };
}
