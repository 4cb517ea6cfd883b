import { repositoryName } from '../records/names.ts';
import { type Repository, type SandboxRecord, sandboxFolder } from '../records/record.ts';
import { statePath } from '../state/home.ts';

export const HELPER_FILE = 'workspace-helper.cjs';

/** The whole setup cache, or one repository's part. */
export function cacheFolder(repo?: Repository): string {
  return statePath('setup-cache', repo ? repositoryName(repo.commonDir) : '');
}

export function logFile({ name }: SandboxRecord): string {
  return sandboxFolder(name, 'setup.log');
}

/** Exists from the start of a setup until it has succeeded. */
export function unfinishedFile({ name }: SandboxRecord): string {
  return sandboxFolder(name, 'setup-unfinished');
}
