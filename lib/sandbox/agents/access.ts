import type { Config } from '../config/types.ts';
import { type CredentialSource, findCredential, type ProviderId } from '../credentials/providers.ts';
import type { AgentDefinition } from './definition.ts';

/** Each of an agent's providers, with the credential that the gateway would use for it. */
export function credentialsOf(
  agent: AgentDefinition,
  config: Pick<Config, 'credentials'>,
  env: NodeJS.ProcessEnv,
): Map<ProviderId, CredentialSource | undefined> {
  return new Map(
    agent.providers.map((provider) => {
      const source = findCredential(provider, env, config.credentials, agent.name);
      return [provider, source?.subscription && agent.subscription !== provider ? undefined : source];
    }),
  );
}
