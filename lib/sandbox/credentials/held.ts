import type { Api, Variables } from './apis/api.ts';
import { APIS } from './providers.ts';
import { tidy } from './source.ts';

/**
 * The environment to hold for a sandbox once a new client has used it. A client with no key for a provider leaves the
 * held one in place. A key is kept or replaced together with its base URL and the like, so that one shell's key is
 * never sent to another shell's server.
 */
export function keepCredentials(held: Variables, next: Variables): NodeJS.ProcessEnv {
  const merged = { ...next };
  for (const api of Object.values<Api>(APIS)) {
    const keyVariable = api.cloud ? undefined : api.configs[0]?.(held).keyVariable;
    const keys = [...api.keys, ...(keyVariable ? [keyVariable] : [])];
    const switches = Object.values(api.cloud?.switches ?? {});
    const belongs = (name: string): boolean =>
      keys.includes(name) || switches.includes(name) || api.companions.test(name);
    // What an environment has for this provider: a choice of cloud, a key, only settings, or nothing.
    const weight = (env: Variables): number => {
      const names = Object.keys(tidy(env)).filter(belongs);
      if (names.some((name) => switches.includes(name))) return 3;
      return names.some((name) => keys.includes(name)) ? 2 : Math.min(names.length, 1);
    };
    if (weight(next) >= weight(held)) continue;
    for (const name of Object.keys(merged).filter(belongs)) delete merged[name];
    for (const name of Object.keys(held).filter(belongs)) merged[name] = held[name];
  }
  return merged;
}
