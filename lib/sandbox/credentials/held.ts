import { readCached } from '../state/store.ts';
import type { Api, Variables } from './apis/api.ts';
import { APIS, type ProviderId } from './providers.ts';
import { loginPath, tidy } from './source.ts';

/** What a shell can have for a provider, strongest first: the choice of a cloud, a key, or only settings. */
const RANKS = ['choice', 'key', 'settings'] as const;

/** Memory that never reaches the disk. */
interface Vault {
  remember(key: string, value: unknown): void;
  recall<T>(key: string): T | undefined;
}

interface Held {
  variables: Variables;
  /** When the shared login of that moment was made, if there was one. */
  signedInAt?: number;
}

function signedInAt(provider: ProviderId): number | undefined {
  return readCached<{ signedInAt?: number }>(loginPath(provider))?.signedInAt;
}

function switchesOf(api: Api): string[] {
  return Object.values(api.cloud?.switches ?? {});
}

function belongsTo(api: Api, name: string): boolean {
  return api.keys.includes(name) || switchesOf(api).includes(name) || api.companions.test(name);
}

/** Holds what a client has for a provider. Each rank has its own place, so a client with no key wipes none. */
export function hold(vault: Vault, provider: ProviderId, env: Variables): void {
  const api: Api = APIS[provider];
  const keyVariable = api.keyVariable?.(env);
  const own = Object.entries(tidy(env)).filter(([name]) => belongsTo(api, name) || name === keyVariable);
  const has = (names: readonly string[]): boolean => own.some(([name]) => names.includes(name));
  const rank = has(switchesOf(api)) ? 'choice' : has(keyVariable ? [keyVariable] : api.keys) ? 'key' : 'settings';
  if (own.length === 0) return;
  // Without these, the next shell would send this one's key to the vendor and not to OpenCode's base URL.
  const reads = (rank === 'key' && api.configs.at(-1)?.(env).reads) || [];
  const context = Object.entries(tidy(env)).filter(([name]) => reads.includes(name));
  const held: Held = { variables: Object.fromEntries([...own, ...context]), signedInAt: signedInAt(provider) };
  vault.remember(`credentials.${provider}.${rank}`, held);
}

/**
 * An environment with a provider's held variables in place of its own. They all come from one shell, so that one
 * shell's key is never sent to another shell's base URL.
 */
export function withHeld(vault: Vault, provider: ProviderId, env: Variables): Variables {
  const held = RANKS.map((rank) => vault.recall<Held>(`credentials.${provider}.${rank}`)).find(Boolean);
  if (!held) return env;
  const others = Object.fromEntries(Object.entries(env).filter(([name]) => !belongsTo(APIS[provider], name)));
  // Whoever has logged in since means to use the subscription, and must not go on paying for the key.
  const login = signedInAt(provider);
  return login && login !== held.signedInAt ? others : { ...others, ...held.variables };
}
