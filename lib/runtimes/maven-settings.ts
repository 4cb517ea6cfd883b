import { withoutLogins } from './common.ts';
import { basic, isBelow, loginFor, registryAt } from './logins.ts';
import type { HostRegistries, PrivateRegistry } from './types.ts';

const LOCAL = 'localhost|127.*|[::1]';
const ENTITIES: Record<string, string> = { amp: '&', lt: '<', gt: '>', quot: '"', apos: "'" };
/** A group's metadata, or a file that is named for the artifact and version of its folder. */
const ARTIFACT =
  /^([\w.+-]+\/)+(maven-metadata\.xml|([\w.+-]+)\/([\w.+-]+?)(-SNAPSHOT)?\/\3-\4[\w.+-]*)(\.(sha\d+|md5|asc))?$/;

interface Source {
  kind: 'mirror' | 'repository' | 'pluginRepository';
  id: string;
  url: string;
  mirrorOf: string;
}

const bodies = (xml: string, name: string): string[] =>
  Array.from(xml.matchAll(new RegExp(`<${name}>(.*?)</${name}>`, 'gs')), ([, body = '']) => body.trim());

function field({ env }: HostRegistries, xml: string, name: string): string {
  const decode = (_: string, data?: string, code?: string, entity = ''): string =>
    data ?? (code ? String.fromCharCode(Number(`0${code}`)) : (ENTITIES[entity] ?? ''));
  return (bodies(xml, name)[0] ?? '')
    .replace(/<!\[CDATA\[(.*?)\]\]>|&#(\w+);|&(amp|lt|gt|quot|apos);/gs, decode)
    .replace(/\$\{env\.(\w+)\}/g, (_, variable) => env[variable] ?? '');
}

const settingsOf = ({ read }: HostRegistries): string => (read('.m2/settings.xml') ?? '').replace(/<!--.*?-->/gs, '');

/** The mirrors in the user's `settings.xml`, and the repositories of the profiles that are always active. */
export function mavenSources(host: HostRegistries): Source[] {
  const settings = settingsOf(host);
  const listed = bodies(settings, 'activeProfile');
  const active = bodies(settings, 'profile').filter((profile) => {
    const own = profile.replace(/<(repositories|pluginRepositories|properties)>.*?<\/\1>/gs, '');
    return field(host, own, 'activeByDefault') === 'true' || listed.includes(field(host, own, 'id'));
  });
  return (['mirror', 'repository', 'pluginRepository'] as const).flatMap((kind) =>
    bodies(kind === 'mirror' ? settings : active.join(''), kind).map((body) => {
      const [id = '', url = '', mirrorOf = ''] = ['id', 'url', 'mirrorOf'].map((name) => field(host, body, name));
      return { kind, id, url, mirrorOf };
    }),
  );
}

/** A `<server>` counts only for a URL in the same file, since a project must not choose where a password is sent. */
export function mavenRegistries(host: HostRegistries): PrivateRegistry[] {
  const servers = bodies(settingsOf(host), 'server');
  return mavenSources(host).flatMap(({ id, url }) => {
    const server = servers.find((each) => field(host, each, 'id') === id) ?? '';
    const password = field(host, server, 'password');
    // One in braces is encrypted with the master password.
    const login = password && !/^\{.+\}$/.test(password) ? basic(field(host, server, 'username'), password) : undefined;
    const authorize = (given: URL): string | undefined => login ?? (given.username ? loginFor(host, given) : undefined);
    return registryAt(url, authorize, (path, base) => isBelow(path, base, ARTIFACT));
  });
}

const tag = (name: string, ...inner: string[]): string => `<${name}>${inner.join('')}</${name}>`;

function element(name: string, fields: Record<string, string>): string {
  const escaped = (text: string): string => text.replace(/[&<>]/g, (character) => `&#${character.charCodeAt(0)};`);
  return tag(name, ...Object.entries(fields).map(([key, text]) => tag(key, escaped(text))));
}

/** A `settings.xml` with the sandbox's proxies and the user's sources, and no login. */
export function mavenSettings(host: HostRegistries, proxies: { protocol: string }[]): string {
  const sources = mavenSources(host);
  const all = (wanted: Source['kind']): string[] =>
    sources
      .filter(({ kind }) => kind === wanted)
      .map(({ kind, id, url, mirrorOf }) =>
        element(kind, { id, url: withoutLogins(url) ?? '', ...(kind === 'mirror' && { mirrorOf }) }),
      );
  const repositories = [
    tag('repositories', ...all('repository')),
    tag('pluginRepositories', ...all('pluginRepository')),
  ];
  return tag(
    'settings',
    tag('proxies', ...proxies.map((each) => element('proxy', { id: each.protocol, ...each, nonProxyHosts: LOCAL }))),
    tag('mirrors', ...all('mirror')),
    tag('profiles', tag('profile', tag('id', 'host'), ...repositories)),
    tag('activeProfiles', tag('activeProfile', 'host')),
  );
}
