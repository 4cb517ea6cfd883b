import { readerOf } from '../../runtimes/files.ts';
import { registriesOf } from '../../runtimes/index.ts';
import type { Access, HostRegistries, PrivateRegistry, Runtime } from '../../runtimes/types.ts';
import { homeOf } from '../shared/host-paths.ts';
import { mask } from '../shared/redact.ts';
import { npmRegistries } from './npm.ts';

async function hostRegistries(env: NodeJS.ProcessEnv): Promise<HostRegistries> {
  const npm = (await npmRegistries(env)).map(({ url }) => url);
  return { npm, env, read: readerOf(homeOf(env)) };
}

/** The package registries of some runtimes, as the user's own settings name them, each as `host` or `host:port`. */
export async function runtimeHosts(runtimes: Runtime[], env: NodeJS.ProcessEnv = process.env): Promise<string[]> {
  const registries = await hostRegistries(env);
  return [...new Set(runtimes.flatMap((runtime) => runtime.hosts(registries)))];
}

/** The registries, other than npm's, that the user's own settings name for some families of runtimes. */
export function toolRegistries(families: string[], env: NodeJS.ProcessEnv): PrivateRegistry[] {
  return registriesOf(families, { npm: [], env, read: readerOf(homeOf(env)) });
}

/** The variables and files that point some runtimes' tools at a sandbox's proxy and CAs, and at the user's mirrors. */
export async function runtimeSettings(
  runtimes: Runtime[],
  access: Access,
  env: NodeJS.ProcessEnv = process.env,
): Promise<{ env: Record<string, string>; files: Record<string, string | Buffer>; places: Record<string, string> }> {
  if (!runtimes.some(({ settings }) => settings)) return { env: {}, files: {}, places: {} };
  const registries = await hostRegistries(env);
  const all = runtimes.flatMap((runtime) => runtime.settings?.(registries, access) ?? []);
  const variables = all.flatMap((each) => Object.entries(each.env)).filter(([, value]) => value);
  const families = runtimes.map(({ family }) => family);
  const tokens = toolRegistries(families, env).flatMap(({ token }) => token ?? []);
  const masked = <T>(entries: [string, T][]): Record<string, T> =>
    Object.fromEntries(
      entries.map(([name, text]) => [name, typeof text === 'string' ? (mask(text, tokens) as T) : text]),
    );
  return {
    env: masked(variables) as Record<string, string>,
    files: masked(all.flatMap(({ files = {} }) => Object.entries(files))),
    places: Object.assign({}, ...all.map(({ places }) => places)),
  };
}
