import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { BOOKKEEPER, type Git } from '../shared/git.ts';
import { copyIndex } from '../shared/move-branch.ts';

/** A commit of what is staged on top of `head`, if anything is. It works on a copy, since a lock may have been left. */
export async function commitOfIndex(git: Git, head: string): Promise<string | undefined> {
  const [index, copy] = [join(git.gitDir, 'index'), join(git.gitDir, `index.${process.pid}.tmp`)];
  if (!existsSync(index)) return undefined;
  try {
    copyIndex(index, copy);
    const [tree, committed] = await Promise.all([
      git.text(['write-tree'], { env: { GIT_INDEX_FILE: copy }, allowFailure: true }),
      git.text(['rev-parse', `${head}^{tree}`]),
    ]);
    if (!tree || tree === committed) return undefined;
    const message = 'What was staged on the host at removal';
    return await git.text(['commit-tree', '--no-gpg-sign', '-p', head, '-m', message, tree], { env: BOOKKEEPER });
  } finally {
    rmSync(copy, { force: true });
  }
}
