import type { Config } from '../config/types.ts';
import { type CredentialSource, findCredential, type ProviderId } from '../credentials/providers.ts';
import type { AgentDefinition } from './definition.ts';

/** The source, unless it is a subscription that belongs to another vendor's CLI. */
export function usableBy(
  agent: AgentDefinition,
  provider: ProviderId,
  source?: CredentialSource,
): CredentialSource | undefined {
  return source?.subscription && agent.subscription !== provider ? undefined : source;
}

/** Each of an agent's providers, with the credential that the gateway would use for it. */
export function credentialsOf(
  agent: AgentDefinition,
  config: Pick<Config, 'credentials'>,
  env: NodeJS.ProcessEnv,
): Map<ProviderId, CredentialSource | undefined> {
  return new Map(
    agent.providers.map((provider) => {
      const source = findCredential(provider, env, config.credentials, agent.name);
      return [provider, usableBy(agent, provider, source)];
    }),
  );
}

/** The variables that select the account that the calling process has for an agent. */
export function accountEnvOf(agent: AgentDefinition, config: Pick<Config, 'credentials'>): Record<string, string> {
  return agent.accountEnv?.(credentialsOf(agent, config, process.env)) ?? {};
}

/** Whether the calling process has a credential for an agent, or the agent needs none. */
export function hasCredential(agent: AgentDefinition, config: Pick<Config, 'credentials'>): boolean {
  return agent.providers.length === 0 || [...credentialsOf(agent, config, process.env).values()].some(Boolean);
}
