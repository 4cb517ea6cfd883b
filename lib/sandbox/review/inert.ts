import { mkdtempSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { type GitConfigEntry, splitKey } from '../gitconfig/host-config.ts';
import type { Repository } from '../records/record.ts';
import { Git } from '../shared/git.ts';

/** The filters that are kept from running on a branch's files. */
export function untrustedFilters(config: GitConfigEntry[], trusted: string[]): string[] {
  const names = config
    .map(({ key }) => splitKey(key))
    .flatMap((key) => (key.section === 'filter' && key.subsection) || []);
  return [...new Set(names)].filter((name) => name !== 'lfs' && !trusted.includes(name));
}

/**
 * Arguments under which git runs none of the user's filters and merge drivers. Attributes choose which of them runs,
 * and they start in a folder where a branch may have replaced the script that they name.
 */
export function inertArgs(config: GitConfigEntry[], trustedFilters: string[] = []): string[] {
  const filters = untrustedFilters(config, trustedFilters).flatMap((name) =>
    ['clean=', 'smudge=', 'process=', 'required=false'].map((setting) => `filter.${name}.${setting}`),
  );
  // `true` is the usual way to say "keep ours".
  const drivers = config
    .filter(({ key, value }) => /^merge\..+\.driver$/.test(key) && value !== 'true')
    .map(({ key }) => `${key}=git merge-file %A %O %B`);
  return [...filters, ...drivers, 'merge.renormalize=false'].flatMap((setting) => ['-c', setting]);
}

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
