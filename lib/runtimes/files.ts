import { readFileSync, statSync } from 'node:fs';
import { resolve } from 'node:path';
import { unlessMissing } from '../sandbox/shared/errors.ts';
import type { ReadFile } from './types.ts';

const MAX_FILE_BYTES = 16 * 1024 * 1024;

/** Reads each file once. What is no regular file, or is past the size of any real manifest, counts as missing. */
export function readerOf(folder: string): ReadFile {
  const texts = new Map<string, string | undefined>();
  return (name) => {
    if (!texts.has(name)) {
      const path = resolve(folder, name);
      const stat = unlessMissing(() => statSync(path));
      const data = stat?.isFile() && stat.size <= MAX_FILE_BYTES ? readFileSync(path) : undefined;
      texts.set(name, data && new TextDecoder().decode(data).replaceAll('\r\n', '\n'));
    }
    return texts.get(name);
  };
}
