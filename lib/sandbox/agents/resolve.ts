import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import type { Config } from '../config/types.ts';
import { SandboxError } from '../shared/errors.ts';
import { claudeCode } from './builtin/claude-code.ts';
import { codex } from './builtin/codex.ts';
import { geminiCli } from './builtin/gemini-cli.ts';
import { opencode } from './builtin/opencode.ts';
import type { AgentDefinition } from './definition.ts';

export const BUILTIN_AGENTS: readonly AgentDefinition[] = [claudeCode, codex, geminiCli, opencode];

type AgentConfig = Pick<Config, 'tools' | 'agents'>;

/** The agent of a name, or of a program's name, whether or not it is in `tools`. */
export function findAgent(_config: AgentConfig, name: string): AgentDefinition {
  const agent = BUILTIN_AGENTS.find((known) => known.name === name || known.command === name);
  if (agent) return agent;
  const names = BUILTIN_AGENTS.map((known) => known.name).join(', ');
  throw new SandboxError('UNKNOWN_AGENT', `There is no agent named ${name}.`, `Choose one of ${names}.`);
}

/** The agents that a sandbox gets: those in `tools`, or else those on the host's PATH. It runs nothing. */
export function resolveAgents(config: AgentConfig, env: NodeJS.ProcessEnv = process.env): AgentDefinition[] {
  if (config.tools) return config.tools.map((name) => findAgent(config, name));
  const folders = (env.PATH ?? '').split(delimiter).filter(Boolean);
  return BUILTIN_AGENTS.filter(({ command }) => folders.some((folder) => existsSync(join(folder, command))));
}
