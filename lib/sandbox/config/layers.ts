import { check, checkChoices, type Entry } from './check.ts';
import { findDevcontainers } from './devcontainer/find.ts';
import type { Devcontainer } from './devcontainer/types.ts';
import { hasRepositoryFile, readToml, repositoryFile, userFile } from './files.ts';
import { type Problem, refuseProblems } from './problems.ts';
import { schema } from './schema.ts';
import type { Node } from './setting.ts';
import type { ConfigInput } from './types.ts';

/** All that the files and the flags set, in that order. */
export interface Layers {
  entries: Entry[];
  profiles: string[];
  devcontainer?: Devcontainer;
}

export async function readLayers(
  repoRoot: string | undefined,
  overrides: ConfigInput = {},
  underProfile: (ConfigInput | undefined)[] = [],
): Promise<Layers> {
  const problems: Problem[] = [];
  const inputs = [await readToml('user', userFile(), problems)];
  if (repoRoot !== undefined && hasRepositoryFile(repoRoot))
    inputs.push(await readToml('repository', repositoryFile(repoRoot), problems));
  inputs.push({ source: { owner: 'options', name: 'options', folder: '.' }, data: overrides });
  const checked = inputs.map(({ source, data }) => check(source, data, problems));
  const found = repoRoot === undefined ? [] : findDevcontainers(repoRoot);
  const standIn =
    repoRoot && found.length > 0
      ? (await import('./devcontainer/read.ts')).readDevcontainer(repoRoot, found, problems)
      : undefined;
  const entries = [...checked, standIn].flatMap((layer) => layer?.entries ?? []);
  // As the last of the user's own settings, which is where profiles begin.
  for (const data of underProfile)
    entries.push(...check({ owner: 'user', name: 'options', folder: '.' }, data ?? {}, problems).entries);
  refuseProblems([...problems, ...(await checkChoices(entries))]);
  return {
    entries,
    devcontainer: standIn?.devcontainer,
    profiles: [...new Set(checked.flatMap((layer) => layer.profiles))],
  };
}

function keyOf(path: string[]): string {
  return path.join('/');
}

/** The entries that take effect, lowest first: the files, then their parts of the profile, then the flags. */
export function inForce(entries: Entry[], profile: string | undefined): Entry[] {
  const rank = (entry: Entry): number => (entry.source.owner === 'options' ? 2 : entry.profile ? 1 : 0);
  const ordered = entries
    .filter((entry) => !entry.profile || entry.profile === profile)
    .sort((a, b) => rank(a) - rank(b));
  const byKey = new Map<string, Entry[]>();
  for (const entry of ordered) {
    const { path, setting } = entry;
    if (setting.rival) byKey.delete(keyOf([...path.slice(0, -1), setting.rival]));
    byKey.set(keyOf(path), [...((setting.adds && byKey.get(keyOf(path))) || []), entry]);
  }
  return [...byKey.values()].flat();
}

/** The entries that would take effect if the repository had no file. */
export function ownInForce(entries: Entry[], profile: string | undefined): Entry[] {
  return inForce(
    entries.filter((entry) => entry.source.owner !== 'repository'),
    profile,
  );
}

/** The value of a node, given the entries in force at or below it. */
function fill(node: Node, entries: Entry[], depth: number): unknown {
  if (node.kind === 'setting') {
    if (node.adds && entries.length > 0) return [...new Set(entries.flatMap((entry) => entry.value))];
    return entries.at(-1)?.value ?? structuredClone(node.fallback);
  }
  const below = new Map<string, Entry[]>();
  for (const entry of entries) {
    const key = entry.path[depth] as string;
    below
      .set(key, below.get(key) ?? [])
      .get(key)
      ?.push(entry);
  }
  const children: [string, Node][] =
    node.kind === 'table' ? Object.entries(node.keys) : [...below.keys()].map((name) => [name, node.each]);
  const pairs = children.map(([key, child]) => [key, fill(child, below.get(key) ?? [], depth + 1)]);
  return Object.fromEntries(pairs.filter(([, value]) => value !== undefined));
}

/** All the settings, with defaults wherever no entry sets one. */
export function merged(entries: Entry[]): unknown {
  return fill(schema, entries, 0);
}

/** The value that `entries` give to the key that `entry` sets. */
export function valueIn(entries: Entry[], { path, setting }: Entry): unknown {
  const key = keyOf(path);
  return fill(
    setting,
    entries.filter((entry) => keyOf(entry.path) === key),
    path.length,
  );
}
