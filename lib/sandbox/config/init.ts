import { rmSync, writeFileSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { packageFile, readTemplate } from '../package-files.ts';
import { codeOf, SandboxError } from '../shared/errors.ts';
import { makePrivateFolder } from '../state/home.ts';
import { repositoryFile, userFile } from './files.ts';

/** Writes a starter file in a repository's main checkout, or the user's own, and never over one that is there. */
export function initConfig(target: { repoRoot: string } | 'user'): { file: string; created: boolean } {
  const isUser = target === 'user';
  const file = isUser ? userFile() : repositoryFile(target.repoRoot);
  const starter = readTemplate(isUser ? 'starter-user.toml' : 'starter-repository.toml');
  if (isUser) makePrivateFolder(dirname(file));
  try {
    writeFileSync(file, starter, { flag: 'wx', mode: isUser ? 0o600 : 0o666 });
    return { file, created: true };
  } catch (error) {
    if (codeOf(error) === 'EEXIST') return { file, created: false };
    if (codeOf(error) === 'ENOSPC') rmSync(file, { force: true });
    const message = `${file} could not be written: ${(error as Error).message}`;
    throw new SandboxError('CONFIG_NOT_WRITTEN', message, 'Check that you can write there, then try again.');
  }
}

/** A file that names and explains every key. */
export function exampleConfig(): Promise<string> {
  return readFile(packageFile('.agent-infra.example.toml'), 'utf8');
}
