import coerce from 'semver/functions/coerce.js';
import lt from 'semver/functions/lt.js';
import { printable } from '../sandbox/shared/text.ts';
import type { ReadFile } from './types.ts';

/** The hosts of those URLs that are web addresses, once each. */
export function hostsOf(urls: (string | undefined)[]): string[] {
  const parsed = urls.flatMap((url) => (url && URL.canParse(url) ? [new URL(url)] : []));
  return [...new Set(parsed.filter((url) => /^https?:$/.test(url.protocol)).map((url) => url.host))];
}

/** Takes the user and password out of each URL in a setting. */
export function withoutLogins(setting: string | undefined): string | undefined {
  return setting?.replace(/:\/\/[^/\s]*@/g, '://');
}

/** The first line of a version file that is no comment. */
export function firstLine(text: string | undefined): string | undefined {
  return text
    ?.split('\n')
    .map((line) => line.replace(/#.*/, '').trim())
    .find(Boolean);
}

/** The version that `.tool-versions` gives a tool. `names` is a regular expression. */
export function toolVersion(read: ReadFile, names: string): string | undefined {
  return new RegExp(`^[ \\t]*(?:${names})[ \\t]+([^\\s#]+)`, 'im').exec(read('.tool-versions') ?? '')?.[1];
}

/** The fields of `package.json`; none where it does not parse, which npm will report better than we can. */
export function manifest(read: ReadFile): Record<string, unknown> {
  try {
    return { ...JSON.parse(read('package.json') ?? '{}') };
  } catch {
    return {};
  }
}

/** The first of some files that the repository has. */
export function firstPresent(read: ReadFile, names: string[]): string | undefined {
  return names.find((name) => read(name) !== undefined);
}

/** The exact version that the `packageManager` field of `package.json` gives a tool. */
export function packageManagerVersion(read: ReadFile, name: string): string | undefined {
  const field = String(manifest(read).packageManager).trim();
  return new RegExp(`^${name}@(\\d+\\.\\d+\\.\\d+(?:-[a-z\\d.]+)?)(?:\\+|$)`, 'i').exec(field)?.[1];
}

/** Judges a `--version` output against the least version that will do. */
export function minimumJudge(title: string, pattern: RegExp, least = '0'): (stdout: string) => string | undefined {
  return (stdout) => {
    const found = pattern.exec(stdout)?.[1];
    if (found === undefined) return versionJudge(title, pattern)(stdout);
    const old = lt(coerce(found) ?? '0.0.0', coerce(least) ?? '0.0.0');
    return old ? `${title} ${least} or newer is wanted, but the sandbox has ${found}` : undefined;
  };
}

/** Judges a `--version` output whose version `pattern` captures. `22` is met by 22.3.0, and `3.1` not by 3.12. */
export function versionJudge(title: string, pattern: RegExp, wanted?: string): (stdout: string) => string | undefined {
  return (stdout) => {
    const found = pattern.exec(stdout)?.[1];
    if (found === undefined) return `${title} gave no version: "${printable(stdout.trim().slice(0, 200))}"`;
    if (wanted === undefined || `${found}.`.startsWith(`${wanted}.`)) return undefined;
    return `${title} ${wanted} is wanted, but the sandbox has ${found}`;
  };
}
