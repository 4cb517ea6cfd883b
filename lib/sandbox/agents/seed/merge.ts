import { isDeepStrictEqual } from 'node:util';
import { isTable } from '../../shared/table.ts';

export type Table = Record<string, unknown>;

/** The table at a path of keys, or an empty one. */
export function tableAt(value: unknown, ...keys: string[]): Table {
  const found = keys.reduce((table, key) => (isTable(table) ? own(table, key) : undefined), value);
  return isTable(found) ? found : {};
}

function own(table: Table, key: string): unknown {
  return Object.hasOwn(table, key) ? table[key] : undefined;
}

/** Tables that parsers make have no prototype, which must not count as a difference. */
export function isSame(a: unknown, b: unknown): boolean {
  const plain = (value: unknown): unknown => (value === undefined ? value : JSON.parse(JSON.stringify(value)));
  return isDeepStrictEqual(plain(a), plain(b));
}

/** Takes the host's changes since `base`, key by key, except where the sandbox has changed the same key. */
export function mergeThreeWay(base: unknown, host: unknown, inside: unknown): unknown {
  if (isSame(base, inside)) return host;
  if (isSame(base, host) || !isTable(inside) || (host !== undefined && !isTable(host))) return inside;
  const [before, now] = [tableAt(base), tableAt(host)];
  const merged = [...new Set([...Object.keys(inside), ...Object.keys(now)])].map(
    (key) => [key, mergeThreeWay(own(before, key), own(now, key), own(inside, key))] as const,
  );
  return Object.fromEntries(merged.filter(([, value]) => value !== undefined));
}
