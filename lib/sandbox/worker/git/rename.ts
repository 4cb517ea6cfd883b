import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { writeAtomic } from '../../shared/atomic-write.ts';
import { unlessMissing } from '../../shared/errors.ts';
import type { Git } from '../../shared/git.ts';
import { OWN_REF_FILE } from '../../shared/git-protocol.ts';
import { readMirror, saveMirror } from './mirror.ts';

const short = (ref: string): string => ref.slice('refs/heads/'.length);

/** Gives the sandbox's branch the name that it now has on the host, once no rebase or the like is under way. */
export async function followRename(git: Git, ref: string): Promise<void> {
  const path = join(git.gitDir, OWN_REF_FILE);
  const before = unlessMissing(() => readFileSync(path, 'utf8'));
  if (before === ref || git.operation()) return;
  const refs = await git.refs('refs/heads');
  const { [ref]: mirrored, ...others } = readMirror(git).refs;
  if (before && refs[before]) {
    // The new name may have been mirrored in already. Any other branch of that name is work, and steps aside.
    const taken = refs[ref];
    if (taken && taken !== mirrored) await git.run(['branch', '-m', short(ref), `${short(ref)}-${taken.slice(0, 7)}`]);
    await git.run(['branch', '-M', '--', short(before), short(ref)]);
  }
  saveMirror(git, { ...readMirror(git), id: null, refs: others });
  writeAtomic(path, ref);
}
