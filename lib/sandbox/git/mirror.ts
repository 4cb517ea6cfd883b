import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { unlessMissing } from '../shared/errors.ts';
import { changedRefs, type Refs } from '../shared/git.ts';
import type { Mirror, MirrorUpdate } from '../shared/git-protocol.ts';
import { digest } from '../state/hash.ts';

export function shallowOf(hostGitDir: string): string | undefined {
  return unlessMissing(() => readFileSync(join(hostGitDir, 'shallow'), 'utf8'));
}

/** It leaves the sandbox's own branch out, since that is synced and not mirrored. */
export function mirrorOf(hostGitDir: string, refs: Refs, ownRef = ''): Mirror {
  const others = refs[ownRef] ? { ...refs } : refs;
  delete others[ownRef];
  const shallow = shallowOf(hostGitDir);
  return { id: digest([others, shallow]), refs: others, shallow };
}

/** What a sandbox that has one mirror needs for other refs, if anything. */
export function updateOf(had: Mirror, refs: Refs, ownRef: string): MirrorUpdate | undefined {
  const { [ownRef]: _own, ...changes } = had.refs === refs ? {} : changedRefs(had.refs, refs);
  if (Object.keys(changes).length === 0) return undefined;
  return { base: had.id, id: digest([had.id, changes]), changes, shallow: had.shallow };
}
