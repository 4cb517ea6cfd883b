import type { Config } from '../../config/types.ts';
import { SandboxError } from '../../shared/errors.ts';
import type { AgentConfig } from '../agent-configs.ts';

export type Variables = Readonly<Record<string, string | undefined>>;
export type Headers = Record<string, string>;

/** The user's `[credentials.*]` tables. */
export type CredentialSettings = Partial<Config['credentials']>;
export type ProviderSettings = Partial<Config['credentials']['bedrock'] & Config['credentials']['vertex']>;

/** A request from a sandbox that has passed the provider's `calls`. */
export interface Call {
  method: string;
  path: string;
  query: URLSearchParams;
  headers: Headers;
  body: Buffer;
}

/** What the host has for one provider. */
export interface Account {
  /** Absent where a cloud's CLI has to mint one. */
  key?: string;
  /** The variable that held the key, which tells what kind it is. */
  keyName?: string;
  variables: Variables;
  settings: ProviderSettings;
  /** What a command on the host prints. */
  mint(argv: string[], label?: string): Promise<string>;
}

/** Where a call goes, and what is added to it. */
export interface Authorized {
  url: URL;
  headers: Headers;
  /** What must not come back in the reply. */
  secrets: string[];
}

/** All that the gateway knows of one model provider. */
export interface Api {
  /** The variables that may hold a key, in the order in which the vendor's CLI prefers them. */
  keys: readonly string[];
  /** The one variable that holds it instead, where the user's settings name one. */
  keyVariable?(env: Variables): string | undefined;
  /** The variables that belong with the key, and are held or replaced with it. */
  companions: RegExp;
  /** The agents' own settings on the host, the vendor's CLI first and OpenCode last. */
  configs: readonly ((env: Variables) => AgentConfig)[];
  /** A cloud serves an agent only when asked to: by the agent's own variable here, or by its `[credentials]` table. */
  cloud?: { cli: string; switches: Record<string, string> };
  /** The model calls, as `METHOD path`. The key is used for nothing else. */
  calls: readonly RegExp[];
  authorize(call: Call, account: Account): Authorized | Promise<Authorized>;
}

/** A model's name in a path. It cannot be `..`, or hold a slash or an escape. */
export const MODEL = String.raw`\w[\w.@-]*`;

/** Puts a call's path under a base URL, which keeps its host, its own path and its query. */
export function under(base: string, path: string, query: URLSearchParams): URL {
  const url = URL.canParse(base) ? new URL(base) : undefined;
  if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password) {
    const message = "The provider's base URL on the host is not an http or https URL without a password.";
    throw new SandboxError('BAD_BASE_URL', message, 'Correct it in your shell, or set base_url under [credentials].');
  }
  url.pathname = url.pathname.replace(/\/+$/, '') + path;
  for (const [name, value] of query) if (!url.searchParams.has(name)) url.searchParams.set(name, value);
  return url;
}

/** A region, project or resource, which becomes part of a host name or a path. */
export function cloudName(value: string | undefined, where: string): string {
  if (value && /^[a-z0-9][a-z0-9-]*$/i.test(value)) return value;
  const message = `The cloud's settings on the host have ${value ? 'a malformed' : 'no'} value for ${where}.`;
  throw new SandboxError('CLOUD_SETTING', message, 'Set it on the host, then run any command on this sandbox.');
}

export function bearer(token: string): Headers {
  return { authorization: `Bearer ${token}` };
}
