import { unescape as percentDecode } from 'node:querystring';
import { hidePathToken } from './path-token.ts';
import type { HostRegistries, PrivateRegistry } from './types.ts';

export function basic(user: string, password: string): string {
  return `Basic ${Buffer.from(`${user}:${password}`).toString('base64')}`;
}

/** The login that `.netrc` has for a host. Its `default` entry is for any server, and so is not used. */
export function netrcLogin(text: string, host: string): string | undefined {
  const bare = text.replace(/^[ \t]*#.*/gm, '').replace(/\bmacdef\s.*?(\n\n|$)/gs, '');
  const words = Array.from(bare.matchAll(/"((?:[^"\\]|\\.)*)"|\S+/g), ([word, quoted]) =>
    quoted === undefined ? word : quoted.replace(/\\(.)/g, '$1'),
  );
  const entries: Map<string, string>[] = [];
  for (let at = 0; at < words.length; at++) {
    const key = words[at] as string;
    if (key === 'machine' || key === 'default') entries.push(new Map());
    if (key !== 'default') entries.at(-1)?.set(key, words[++at] ?? '');
  }
  const entry = entries.find((each) => each.get('machine')?.toLowerCase() === host && each.has('password'));
  return entry && basic(entry.get('login') ?? '', entry.get('password') ?? '');
}

/** The login in a URL, or else that of the user's `.netrc` for its host. */
export function loginFor({ env, read }: HostRegistries, url: URL): string | undefined {
  if (url.username) return basic(percentDecode(url.username), percentDecode(url.password));
  const netrc = read(env.NETRC || '.netrc') ?? '';
  return netrcLogin(netrc, url.host) ?? netrcLogin(netrc, url.hostname);
}

/** A registry, from a URL as the user wrote it. None where that is no web address. */
export function registryAt(
  text: string | undefined,
  authorize: (url: URL) => string | undefined,
  reads: PrivateRegistry['reads'],
): PrivateRegistry[] {
  const given = text && /^https?:/i.test(text) && URL.canParse(text) ? new URL(text) : undefined;
  if (!given) return [];
  const authorization = authorize(given);
  const { url, token } = hidePathToken(given.origin + given.pathname.replace(/\/?$/, '/'), authorization);
  return [{ url: new URL(url), authorization, token, reads }];
}

/** Whether a path is below a folder, and its rest has a form. */
export function isBelow(path: string, folder: string, form: RegExp): boolean {
  return path.startsWith(folder) && form.test(path.slice(folder.length));
}
