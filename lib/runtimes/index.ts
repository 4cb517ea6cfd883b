import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { closest } from 'fastest-levenshtein';
import { SandboxError } from '../sandbox/shared/errors.ts';
import { printable } from '../sandbox/shared/text.ts';
import { node } from './node.ts';
import type { ReadFile, Runtime, RuntimeFamily } from './types.ts';

export type { Runtime } from './types.ts';

const FAMILIES: RuntimeFamily[] = [node];
const MAX_FILE_BYTES = 4 * 1024 * 1024;

export const RUNTIME_NAMES: string[] = FAMILIES.flatMap((family) => family.names);

function readerOf(repoRoot: string): ReadFile {
  const texts = new Map<string, string | undefined>();
  return (name) => {
    if (!texts.has(name)) {
      const path = join(repoRoot, name);
      const stat = statSync(path, { throwIfNoEntry: false });
      const data = stat?.isFile() && stat.size <= MAX_FILE_BYTES ? readFileSync(path) : undefined;
      texts.set(name, data && new TextDecoder().decode(data).replaceAll('\r\n', '\n'));
    }
    return texts.get(name);
  };
}

function named(name: string): Runtime {
  for (const { names, runtime } of FAMILIES) {
    if (names.includes(name)) return runtime(name.slice(names[0]?.length) || undefined);
  }
  const hint = `Did you mean "${closest(name.slice(0, 40), RUNTIME_NAMES)}"? The runtimes are ${RUNTIME_NAMES.join(', ')}.`;
  throw new SandboxError('UNKNOWN_RUNTIME', `There is no runtime "${printable(name)}".`, hint);
}

/**
 * The runtimes that `names` lists, or without a list those that the repository's files ask for. They come in a fixed
 * order, so that equal sets share an image.
 */
export function resolveRuntimes(names: string[] | undefined, repoRoot: string): Runtime[] {
  if (names === undefined) {
    const read = readerOf(repoRoot);
    return FAMILIES.flatMap((family) => family.detect(read) ?? []);
  }
  const wanted = [...new Set(names.map((name) => name.trim().toLowerCase()))].map(named);
  return FAMILIES.flatMap((family) => {
    const all = wanted.filter((runtime) => runtime.family === family.names[0]);
    const versions = all.filter((runtime) => runtime.version);
    if (versions.length > 1) {
      const message = `A sandbox holds one version of a runtime, but ${versions.map(({ name }) => name).join(' and ')} are listed.`;
      throw new SandboxError('RUNTIME_CONFLICT', message, 'Keep one of them in `runtimes`.');
    }
    return versions[0] ?? all[0] ?? [];
  });
}
