import { anthropic } from './apis/anthropic.ts';
import type { Api, CredentialSettings, Variables } from './apis/api.ts';
import { azure } from './apis/azure.ts';
import { bedrock } from './apis/bedrock.ts';
import { gemini } from './apis/gemini.ts';
import { openai } from './apis/openai.ts';
import { vertex } from './apis/vertex.ts';
import { type CredentialSource, lookUp } from './source.ts';

export type { CredentialSource };

export const APIS = { anthropic, openai, gemini, bedrock, vertex, azure } satisfies Record<string, Api>;
export type ProviderId = keyof typeof APIS;
export const PROVIDER_IDS = Object.keys(APIS) as ProviderId[];

/** The gateway's port on every sandbox's own loopback. */
export const GATEWAY_PORT = 47_101;

/** What a sandbox holds in place of any key. The gateway drops it, whichever header carries it. */
export const PLACEHOLDER = 'agent-infra-placeholder';

/** A provider's base URL inside a sandbox. It stands for the API's root, so add `/v1` for a client that wants it. */
export function gatewayUrl(provider: ProviderId): string {
  return `http://127.0.0.1:${GATEWAY_PORT}/${provider}`;
}

/**
 * Says whether and from where a credential can be had. It reads a few small files and runs nothing. A cloud has one
 * only where the user chose that cloud: for `agent`, if that is given.
 */
export function findCredential(
  provider: ProviderId,
  env: Variables = process.env,
  settings: CredentialSettings = {},
  agent?: string,
): CredentialSource | undefined {
  return lookUp(provider, APIS[provider], env, settings[provider], agent)?.source;
}
