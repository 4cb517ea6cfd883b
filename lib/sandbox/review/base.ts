import type { SandboxRecord } from '../records/record.ts';
import type { Git } from '../shared/git.ts';

/** A ref as the user would type it, or a commit's short id. */
export function shortName(revision: string): string {
  return /^[0-9a-f]{40,}$/.test(revision) ? revision.slice(0, 7) : revision.replace(/^refs\/(heads|remotes)\//, '');
}

/** The branch that a sandbox was made from, or the local one of the same name where that is a remote's. */
export function localBase({ base }: SandboxRecord): string | undefined {
  return /^refs\/(?:heads|remotes\/[^/]+)\/(.+)/.exec(base)?.[1];
}

export async function mergeBaseOf(git: Git, one: string, other: string): Promise<string | undefined> {
  return (await git.text(['merge-base', '--end-of-options', one, other], { allowFailure: true })) || undefined;
}
