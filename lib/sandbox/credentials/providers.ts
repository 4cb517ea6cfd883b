import { existsSync } from 'node:fs';
import { statePath } from '../state/home.ts';
import { agentFiles, type Variables } from './agent-files.ts';

export const PROVIDER_IDS = ['anthropic', 'openai', 'gemini'] as const;
export type ProviderId = (typeof PROVIDER_IDS)[number];

/** The gateway's port on every sandbox's own loopback. */
export const GATEWAY_PORT = 47_101;

/** What a sandbox holds in place of any key. The gateway drops it, whichever header carries it. */
export const PLACEHOLDER = 'agent-infra-placeholder';

/** A provider's base URL inside a sandbox. It stands for the API's root, so add `/v1` for a client that wants it. */
export function gatewayUrl(provider: ProviderId): string {
  return `http://127.0.0.1:${GATEWAY_PORT}/${provider}`;
}

/** The variables that may hold each provider's key, in the order in which its own CLI prefers them. */
export const KEY_VARIABLES: Record<ProviderId, readonly string[]> = {
  anthropic: ['ANTHROPIC_AUTH_TOKEN', 'ANTHROPIC_API_KEY', 'CLAUDE_CODE_OAUTH_TOKEN'],
  openai: ['CODEX_API_KEY', 'OPENAI_API_KEY'],
  gemini: ['GEMINI_API_KEY', 'GOOGLE_API_KEY'],
};

/** The user's `[credentials.*]` tables. */
export type CredentialSettings = Partial<Record<ProviderId, { key_command?: string; base_url?: string }>>;

/** Where a credential comes from. It holds no secret, so it may be stored and shown. */
export interface CredentialSource {
  kind: 'variable' | 'key_command' | 'login' | 'agent-config';
  /** The variable, setting or file, for people. */
  name: string;
  /** A subscription is for its vendor's own CLI, which should be given the placeholder as an OAuth token. */
  subscription: boolean;
}

export function loginPath(provider: ProviderId): string {
  return statePath('logins', `${provider}.json`);
}

/** Says whether and from where a credential can be had. It reads a few small files and runs nothing. */
export function findCredential(
  provider: ProviderId,
  env: Variables = process.env,
  settings: CredentialSettings = {},
): CredentialSource | undefined {
  const keyIn = (variables: Variables): string | undefined =>
    KEY_VARIABLES[provider].find((name) => variables[name]?.trim());
  const variable = keyIn(env);
  if (variable) return { kind: 'variable', name: variable, subscription: variable === 'CLAUDE_CODE_OAUTH_TOKEN' };
  if (settings[provider]?.key_command) {
    return { kind: 'key_command', name: `credentials.${provider}.key_command`, subscription: false };
  }
  if (existsSync(loginPath(provider))) return { kind: 'login', name: 'ai sandbox login', subscription: true };
  const file = agentFiles(env).find(({ variables }) => keyIn(variables));
  return file && { kind: 'agent-config', name: file.path, subscription: false };
}
