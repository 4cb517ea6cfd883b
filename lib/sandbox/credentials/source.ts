import { existsSync } from 'node:fs';
import { statePath } from '../state/home.ts';
import type { AgentConfig } from './agent-configs.ts';
import type { Api, ProviderSettings, Variables } from './apis/api.ts';

/** Where a credential comes from. It holds no secret, so it may be stored and shown. */
export interface CredentialSource {
  kind: 'variable' | 'key_command' | 'login' | 'agent-config' | 'cloud-cli';
  /** The variable, setting, file or program, for people. */
  name: string;
  /** A subscription is for its vendor's own CLI, which should be given the placeholder as an OAuth token. */
  subscription: boolean;
}

/** A source, with the key or the way to get it, and the settings that belong with that key. */
export interface Found {
  source: CredentialSource;
  variables: Variables;
  key?: string;
  keyName?: string;
  keyCommand?: string;
}

export function loginPath(provider: string): string {
  return statePath('logins', `${provider}.json`);
}

/** The variables that are set to something, without the spaces and line ends that pasting leaves. */
export function tidy(variables: Record<string, unknown>): Variables {
  const entries = Object.entries(variables).map(([name, value]) => [name, String(value ?? '').trim()]);
  return Object.fromEntries(entries.filter(([, value]) => value));
}

function keyIn(names: readonly string[], variables: Variables): Pick<Found, 'key' | 'keyName'> | undefined {
  const keyName = names.find((name) => variables[name]);
  return keyName ? { keyName, key: variables[keyName] } : undefined;
}

function sourceOf(kind: CredentialSource['kind'], name: string, keyName?: string): CredentialSource {
  return { kind, name, subscription: kind === 'login' || keyName === 'CLAUDE_CODE_OAUTH_TOKEN' };
}

/** The environment over what the agents' own files add to it. */
function withConfigs(configs: AgentConfig[], env: Variables): Variables {
  return Object.assign({}, ...configs.map(({ variables }) => tidy(variables)), tidy(env));
}

/** Whether the user asked for a cloud: for the given agent, or else for any. */
function isChosen(api: Api, settings: ProviderSettings, variables: Variables, agent?: string): boolean {
  if (!api.cloud) return true;
  if (Object.keys(settings).length > 0 && (!agent || (settings.tools?.includes(agent) ?? true))) return true;
  const switches = Object.entries(api.cloud.switches).filter(([owner]) => !agent || owner === agent);
  return switches.some(([, name]) => /^(1|true|yes|on)$/i.test(variables[name] ?? ''));
}

/** Finds a provider's credential. It reads a few small files and runs nothing. */
export function lookUp(
  id: string,
  api: Api,
  hostEnv: Variables,
  settings: ProviderSettings = {},
  agent?: string,
): Found | undefined {
  const env = tidy(hostEnv);
  const own = (api.cloud ? api.configs : api.configs.slice(0, 1)).map((read) => read(env));
  if (!isChosen(api, settings, withConfigs(own, env), agent)) return undefined;
  // A file with a key of its own keeps its base URL too: a key from elsewhere is not meant for that server.
  const keyless = own.filter((config) => !keyIn(api.keys, tidy(config.variables)));
  const variables = withConfigs(api.cloud ? own : keyless, env);

  const keyVariable = own[0]?.keyVariable;
  // A profile that the user named wins over a key in the environment, as it does for the cloud's own CLI.
  const variable = settings.profile ? undefined : keyIn(keyVariable ? [keyVariable] : api.keys, env);
  if (variable?.keyName) {
    const source = sourceOf('variable', variable.keyName, variable.keyName);
    if (keyVariable) return { source, ...variable, variables: { ...env, ...withConfigs(own, {}) } };
    const other = api.configs.at(-1)?.(env);
    const isMeant = other?.sends?.includes(variable.key ?? '');
    return { source, ...variable, variables: other && isMeant ? withConfigs([other], variables) : variables };
  }
  if (settings.key_command) {
    const source = sourceOf('key_command', `credentials.${id}.key_command`);
    return { source, variables, keyCommand: settings.key_command };
  }
  if (existsSync(loginPath(id))) return { source: sourceOf('login', 'ai sandbox login'), variables: {} };
  for (const read of api.configs) {
    const config = read(env);
    const inFile = keyIn(api.keys, tidy(config.variables));
    const keyCommand = api.cloud || inFile ? undefined : config.keyCommand;
    if (!inFile && !keyCommand) continue;
    const source = sourceOf('agent-config', config.path, inFile?.keyName);
    return { source, ...inFile, keyCommand, variables: { ...env, ...tidy(config.variables) } };
  }
  return api.cloud && { source: sourceOf('cloud-cli', api.cloud.cli), variables };
}
