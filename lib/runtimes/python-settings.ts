import { posix } from 'node:path';
import { hostsOf, withoutLogins } from './common.ts';
import { basic, isBelow, loginFor, registryAt } from './logins.ts';
import { parseToml, tableOf, textOf } from './toml.ts';
import type { Access, HostRegistries, PrivateRegistry, ToolSettings } from './types.ts';

const PUBLIC_INDEX = ['https://pypi.org', 'https://files.pythonhosted.org'];
const UV_FILE = '.config/uv/uv.toml';
const FILES = ['.config/pip/pip.conf', '.pip/pip.conf', 'Library/Application Support/pip/pip.conf', UV_FILE];
const PROJECT_PAGE = /^[\w.-]+\/?$/;
const DISTRIBUTION = /^([\w.+!-]+\/)*[\w.-]+-\d[\w.+!-]*\.(whl|tar\.gz|zip)(\.metadata)?$/;

interface Index {
  url: string;
  name?: string;
  main?: boolean;
}

/** The user's indexes, logins and all, from the variables or the files of pip and uv. */
function indexes({ env, read }: HostRegistries): Index[] {
  const files = [...FILES, '/etc/pip.conf'].map(read).join('\n');
  // In pip's files a value goes on over the indented lines that follow.
  const inFiles = (key: string): string | undefined =>
    new RegExp(String.raw`^[ \t]*${key}[-_]url[ \t]*[=:](.*(?:\n[ \t]+["']?http.*)*)`, 'm').exec(files)?.[1];
  const listed = (text = ''): Index[] =>
    Array.from(text.matchAll(/(?:([\w-]+)=)?(https?:[^\s"']+)/g), ([, name, url = '']) => ({ name, url }));
  const tables = Object.values(tableOf(parseToml(read(UV_FILE)).index)).map(tableOf);
  const ofUv = tables.map(({ url, name, default: main, explicit }) => ({
    url: textOf(url) ?? '',
    name: textOf(name),
    main: explicit ? undefined : Boolean(main),
  }));
  const main = listed(env.PIP_INDEX_URL || env.UV_DEFAULT_INDEX || env.UV_INDEX_URL || inFiles('index'));
  const extra = listed(env.PIP_EXTRA_INDEX_URL || env.UV_EXTRA_INDEX_URL || env.UV_INDEX || inFiles('extra[-_]index'));
  return [
    ...main.map((each) => ({ ...each, main: true })),
    ...extra.map((each) => ({ ...each, main: false })),
    ...ofUv,
  ];
}

export function hosts(registries: HostRegistries): string[] {
  return hostsOf([...indexes(registries).map(({ url }) => url), ...PUBLIC_INDEX]);
}

export function settings(registries: HostRegistries, { caFile }: Access): ToolSettings {
  const all = indexes(registries);
  const urls = (main: boolean): (string | undefined)[] =>
    all.filter((index) => index.main === main).map(({ url }) => withoutLogins(url));
  const [[main], extra] = [urls(true), urls(false).join(' ')];
  const pip = { PIP_INDEX_URL: main, PIP_EXTRA_INDEX_URL: extra, PIP_CERT: caFile };
  // uv's cache is on another mount than the worktree, so it would warn at each install that it cannot link.
  return { env: { ...pip, UV_DEFAULT_INDEX: main, UV_EXTRA_INDEX_URL: extra, UV_LINK_MODE: 'copy' } };
}

/** Servers keep the files below their `simple` folder, or beside it. */
function reads(path: string, base: string): boolean {
  return isBelow(path, base, PROJECT_PAGE) || isBelow(path, posix.join(base, '../'), DISTRIBUTION);
}

export function pythonRegistries(host: HostRegistries): PrivateRegistry[] {
  return indexes(host).flatMap(({ url, name = '' }) => {
    const variable = `UV_INDEX_${name.toUpperCase().replace(/\W/g, '_')}`;
    const [user = '', password] = [host.env[`${variable}_USERNAME`], host.env[`${variable}_PASSWORD`]];
    return registryAt(url, (given) => (password ? basic(user, password) : loginFor(host, given)), reads);
  });
}
