import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { didYouMean } from '../config/suggest.ts';
import type { Config } from '../config/types.ts';
import { gatewayUrl, PLACEHOLDER, PROVIDER_IDS } from '../credentials/providers.ts';
import { SandboxError } from '../shared/errors.ts';
import { pathFolders } from '../shared/host-paths.ts';
import { printable } from '../shared/text.ts';
import { claudeCode } from './builtin/claude-code.ts';
import { codex } from './builtin/codex.ts';
import { geminiCli } from './builtin/gemini-cli.ts';
import { opencode } from './builtin/opencode.ts';
import type { AgentDefinition } from './definition.ts';

export const BUILTIN_AGENTS: readonly AgentDefinition[] = [claudeCode, codex, geminiCli, opencode];

type AgentConfig = Pick<Config, 'tools' | 'agents'>;
type AgentTable = Config['agents'][string];

/** Fills in `{placeholder}` and each provider's `{<id>_url}`. */
function withGateway(value: string): string {
  const keyed = value.replaceAll('{placeholder}', PLACEHOLDER);
  return PROVIDER_IDS.reduce((text, id) => text.replaceAll(`{${id}_url}`, gatewayUrl(id)), keyed);
}

/** An `[agents.<name>]` table, over the built-in definition of that name if there is one. */
function define(name: string, table: AgentTable, base?: AgentDefinition): AgentDefinition {
  const install = table.npm ? { npm: table.npm } : table.install ? { script: table.install } : base?.install;
  const env = Object.entries(table.env ?? {}).map(([variable, value]) => [variable, withGateway(value)]);
  return {
    title: name,
    settings: async () => ({}),
    ...base,
    name,
    install,
    command: table.command ?? base?.command ?? name,
    versionArgs: table.version_args ?? base?.versionArgs ?? ['--version'],
    configFolder: table.config_folder ?? base?.configFolder ?? `.${name}`,
    copy: table.copy ?? base?.copy ?? [],
    instructions: table.instructions ? { file: table.instructions } : base?.instructions,
    env: { ...base?.env, ...Object.fromEntries(env) },
    providers: table.providers ?? base?.providers ?? [],
    hosts: table.hosts ?? base?.hosts ?? [],
    yolo: table.yolo ?? base?.yolo ?? [],
    headless: table.headless ?? base?.headless,
    events: table.headless ? undefined : base?.events,
    setup: table.setup ?? base?.setup ?? [],
  };
}

/** Every agent that could be in `tools`. */
export function knownAgents({ agents }: Pick<Config, 'agents'>): AgentDefinition[] {
  const known = new Map(BUILTIN_AGENTS.map((agent) => [agent.name, agent]));
  for (const [name, table] of Object.entries(agents)) {
    known.set(name.toLowerCase(), define(name.toLowerCase(), table, known.get(name.toLowerCase())));
  }
  return [...known.values()];
}

/** The agent of a name, or of a program's name, whether or not it is in `tools`. */
export function findAgent(config: AgentConfig, typed: string): AgentDefinition {
  const [known, name] = [knownAgents(config), typed.trim().toLowerCase()];
  const agent = known.find((one) => one.name === name) ?? known.find((one) => one.command === name);
  if (agent) return agent;
  const names = known.map((one) => one.name);
  const message = `There is no agent named "${printable(typed)}"${didYouMean(name, names) || '.'}`;
  throw new SandboxError(
    'UNKNOWN_AGENT',
    message,
    `Choose one of ${names.join(', ')}, or define it in [agents.<name>].`,
  );
}

/**
 * The agents that a sandbox gets: those in `tools`, or else the built-in ones on the host's PATH and the user's own.
 * It runs nothing.
 */
export function resolveAgents(config: AgentConfig): AgentDefinition[] {
  if (config.tools) {
    const chosen = config.tools.map((name) => findAgent(config, name));
    return [...new Map(chosen.map((agent) => [agent.name, agent])).values()];
  }
  const folders = pathFolders();
  return knownAgents(config).filter(
    ({ name, command }) =>
      !BUILTIN_AGENTS.some((agent) => agent.name === name) ||
      folders.some((folder) => existsSync(join(folder, command))),
  );
}
