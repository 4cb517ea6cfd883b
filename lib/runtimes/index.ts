import { join } from 'node:path';
import { closest } from 'fastest-levenshtein';
import { SandboxError } from '../sandbox/shared/errors.ts';
import { printable } from '../sandbox/shared/text.ts';
import { gradle, poetry } from './build-tools.ts';
import { bun } from './bun.ts';
import { c } from './c.ts';
import { readerOf } from './files.ts';
import { go } from './go.ts';
import { java } from './java.ts';
import { node } from './node.ts';
import { pnpm } from './pnpm.ts';
import { projectsIn } from './projects.ts';
import { python } from './python.ts';
import { rust } from './rust.ts';
import type { HostRegistries, PrivateRegistry, Runtime, RuntimeFamily } from './types.ts';
import { yarn } from './yarn.ts';

export type { Runtime } from './types.ts';

/** In the order of their layers. */
const FAMILIES: RuntimeFamily[] = [node, c, java, python, go, rust, pnpm, yarn, bun, poetry, gradle];

export const RUNTIME_NAMES: string[] = FAMILIES.flatMap((family) => family.names);

/** The registries that the user's settings name for some families. npm's are not among them. */
export function registriesOf(families: string[], host: HostRegistries): PrivateRegistry[] {
  return FAMILIES.flatMap(
    ({ names: [name = ''], registries }) => (families.includes(name) && registries?.(host)) || [],
  );
}

function named(name: string): Runtime {
  for (const { names, runtime } of FAMILIES) {
    if (names.includes(name)) return runtime(name.slice(names[0]?.length) || undefined);
  }
  const hint = `Did you mean "${closest(name.slice(0, 40), RUNTIME_NAMES)}"? The runtimes are ${RUNTIME_NAMES.join(', ')}.`;
  throw new SandboxError('UNKNOWN_RUNTIME', `There is no runtime "${printable(name)}".`, hint);
}

/** Asks the top of a checkout, and then the projects near it. */
function detector(root: string): (family: RuntimeFamily) => Runtime | undefined {
  const readers = [...projectsIn(root).keys()].map((folder) => ({ folder, read: readerOf(join(root, folder)) }));
  return (family) => {
    for (const { folder, read } of readers) {
      const runtime = family.detect(read);
      if (runtime) return { ...runtime, detectedFrom: join(folder, runtime.detectedFrom ?? '') };
    }
    return undefined;
  };
}

/**
 * The runtimes that `names` lists, or without a list those that the repository's files ask for. They come in a fixed
 * order, so that equal sets share an image.
 */
export function resolveRuntimes(names: string[] | undefined, repoRoot: string): Runtime[] {
  if (names?.length === 0) return [];
  const detect = detector(repoRoot);
  if (names === undefined) return FAMILIES.flatMap((family) => detect(family) ?? []);
  const wanted = [...new Set(names.map((name) => name.trim().toLowerCase()))].map(named);
  return FAMILIES.flatMap((family) => {
    const all = wanted.filter((runtime) => runtime.family === family.names[0]);
    const versions = all.filter((runtime) => runtime.version);
    if (versions.length > 1) {
      const message = `A sandbox holds one version of a runtime, but ${versions.map(({ name }) => name).join(' and ')} are listed.`;
      throw new SandboxError('RUNTIME_CONFLICT', message, 'Keep one of them in `runtimes`.');
    }
    const [listed] = [...versions, ...all];
    if (!listed || listed.version) return listed ?? [];
    // A name without a version accepts any, and is given the repository's where we do the installing.
    const detected = detect(family);
    return { ...listed, version: detected?.version, install: listed.install && (detected ?? listed).install };
  });
}
