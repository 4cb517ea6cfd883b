import { join } from 'node:path';
import { stringify } from 'smol-toml';
import { hostsOf, withoutLogins } from './common.ts';
import { isBelow, loginFor, registryAt } from './logins.ts';
import { parseToml, type Table, tableOf, textOf } from './toml.ts';
import type { Access, HostRegistries, PrivateRegistry, ToolSettings } from './types.ts';

const INDEX_FILE = /^(config\.json|[12]\/[\w-]{1,2}|3\/(\w)\/\2[\w-]{2}|([\w-]{2})\/([\w-]{2})\/\3\4[\w-]*)$/i;
/** The index says where crates are, so they may be anywhere on its server. */
const CRATE = /\/[\w-]+(\/\d+\.\d+\.\d+[\w.+-]*\/download|-\d+\.\d+\.\d+[\w.+-]*\.crate)$/;
/** Cargo does not ask a private registry without a token. The proxy replaces this one. */
const PLACEHOLDER = 'kept-on-the-host';

function fileOf({ env, read }: HostRegistries, name: string): Table {
  const path = join(env.CARGO_HOME || '.cargo', name);
  return parseToml(read(path) ?? read(`${path}.toml`));
}

const tablesIn = (value: unknown): [string, Table][] =>
  Object.entries(tableOf(value)).map(([name, table]) => [name, tableOf(table)]);
const sparse = (value: unknown): string | undefined => /^sparse\+(http.*)/.exec(textOf(value) ?? '')?.[1];
const variableOf = (name: string): string => `CARGO_REGISTRIES_${name.toUpperCase().replaceAll('-', '_')}`;

interface Index {
  table: 'registries' | 'source';
  name: string;
  url: string;
  token?: string;
}

/** The user's sparse indexes. One that is a git repository is not carried. */
function indexes(host: HostRegistries): Index[] {
  const { registries, source } = fileOf(host, 'config');
  const saved = tableOf(fileOf(host, 'credentials').registries);
  const known = new Map(tablesIn(registries));
  for (const variable of Object.keys(host.env)) {
    const name = /^CARGO_REGISTRIES_(\w+)_INDEX$/.exec(variable)?.[1]?.toLowerCase().replaceAll('_', '-');
    if (name && ![...known.keys()].some((each) => variableOf(each) === variableOf(name))) known.set(name, {});
  }
  const named = [...known].map(([name, { index, token }]) => ({
    table: 'registries' as const,
    name,
    url: sparse(host.env[`${variableOf(name)}_INDEX`] ?? index),
    token: host.env[`${variableOf(name)}_TOKEN`] || textOf(tableOf(saved[name]).token ?? token),
  }));
  const mirrors = tablesIn(source).map(([name, { registry }]) => ({ table: 'source', name, url: sparse(registry) }));
  return [...named, ...mirrors].filter((index): index is Index => index.url !== undefined);
}

export function hosts(host: HostRegistries): string[] {
  return hostsOf([...indexes(host).map(({ url }) => url), 'https://index.crates.io', 'https://static.crates.io']);
}

/** No variable can name a mirror. Cargo reads `.cargo` in every folder above a project, and the nearest wins. */
export function settings(host: HostRegistries, { caFile }: Access): ToolSettings {
  const all = indexes(host);
  const env = { CARGO_HTTP_CAINFO: caFile };
  if (all.length === 0) return { env };
  const config: Record<Index['table'], Table> = { registries: {}, source: {} };
  for (const { table, name, url, token } of all) {
    const index = `sparse+${withoutLogins(url)}`;
    const login = token && { token: PLACEHOLDER, 'credential-provider': 'cargo:token' };
    config[table][name] = table === 'source' ? { registry: index } : { index, ...login };
  }
  const replacement = tableOf(tableOf(fileOf(host, 'config').source)['crates-io'])['replace-with'];
  if (all.some(({ name }) => name === replacement)) config.source['crates-io'] = { 'replace-with': replacement };
  return { env, files: { 'cargo.toml': stringify(config) }, places: { 'cargo.toml': '/.cargo/config.toml' } };
}

export function cargoRegistries(host: HostRegistries): PrivateRegistry[] {
  const reads = (path: string, base: string): boolean => isBelow(path, base, INDEX_FILE) || CRATE.test(path);
  return indexes(host).flatMap(({ url, token }) =>
    registryAt(url, (given) => token ?? (given.username ? loginFor(host, given) : undefined), reads),
  );
}
