import { relative } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { printable } from '../shared/text.ts';
import { digest } from '../state/hash.ts';
import type { Entry } from './check.ts';
import { inForce, ownInForce, valueIn } from './layers.ts';
import { pathInFile, showKey, showValue } from './problems.ts';

/** One value in a repository's file that reaches beyond the sandbox. Its text is safe to print. */
export interface Reach {
  /** Changes with the key, the value and the content. */
  id: string;
  key: string;
  value: string;
  /** What it lets happen. */
  risk: string;
  /** The text of the file that it names. */
  content?: string;
}

/** The parts of an entry's value that go beyond what the user's own settings grant. */
function beyond({ setting, value }: Entry, own: unknown): unknown[] {
  const { trust = 'ask', adds } = setting;
  if (trust === 'free' || (typeof trust === 'function' && !trust(value, own))) return [];
  if (adds) return (value as unknown[]).filter((item) => !(own as unknown[] | undefined)?.includes(item));
  return isDeepStrictEqual(value, own) ? [] : [value];
}

function toReach({ source, profile, path, setting, content }: Entry, value: unknown): Reach {
  const key = showKey(pathInFile(profile, path));
  return {
    id: digest([key, value, content?.toString('base64')], 64),
    key,
    // Never cut short: what is trusted must have been seen.
    value: showValue(setting.file ? relative(source.folder, value as string) : value, Number.POSITIVE_INFINITY),
    risk: setting.risk ?? 'reaches beyond the sandbox',
    content: content && printable(content.toString().replaceAll('\r\n', '\n'), { multiline: true }),
  };
}

/** What the repository's entries would do beyond the sandbox, under one profile or none. */
export function reachOf(entries: Entry[], profile: string | undefined): Reach[] {
  const own = ownInForce(entries, profile);
  return inForce(entries, profile)
    .filter((entry) => entry.source.owner === 'repository')
    .flatMap((entry) => beyond(entry, valueIn(own, entry)).map((value) => toReach(entry, value)));
}

/** One line for each key, with its values and their risk. */
export function describeReach(items: readonly Reach[]): string[] {
  const byKey = new Map<string, Reach[]>();
  for (const item of items) byKey.set(item.key, [...(byKey.get(item.key) ?? []), item]);
  return [...byKey].map(([key, same]) => `${key} = ${same.map((item) => item.value).join(', ')} (${same[0]?.risk})`);
}
