import { readFileSync, statSync } from 'node:fs';
import { SandboxError, unlessMissing } from '../shared/errors.ts';

const MAX_FILE_BYTES = 4 * 1024 * 1024;

/** The text of the file that a git setting names, or `undefined` where there is none (as with /dev/null). */
export function readSettingFile(key: string, path: string): string | undefined {
  const stat = unlessMissing(() => statSync(path));
  if (!stat?.isFile()) return undefined;
  if (stat.size > MAX_FILE_BYTES) {
    const message = `${path}, which git's ${key} names, is larger than 4 MiB.`;
    throw new SandboxError('GIT_CONFIG_INVALID', message, `Shorten the file, or change ${key}.`);
  }
  return readFileSync(path, 'utf8');
}
