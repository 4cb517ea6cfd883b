import { mkdtempSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import type { Repository } from '../records/record.ts';
import { Git } from '../shared/git.ts';

/** Git with no checkout, and so with no attributes of a branch's. Pass `NO_INDEX` to a command that would read some there. */
export function storeGit({ commonDir }: Repository): Git {
  return new Git(commonDir);
}

export const NO_INDEX = { GIT_INDEX_FILE: '/nonexistent/index' };

/** Gives `work` the variables under which new objects go to a passing folder. Every sandbox can read the host's store. */
export async function withScratch<T>(
  repo: Repository,
  parent: string,
  work: (env: NodeJS.ProcessEnv, folder: string) => Promise<T>,
): Promise<T> {
  const folder = mkdtempSync(join(parent, 'scratch-'));
  const store = JSON.stringify(join(repo.commonDir, 'objects'));
  try {
    return await work({ GIT_OBJECT_DIRECTORY: folder, GIT_ALTERNATE_OBJECT_DIRECTORIES: store }, folder);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
