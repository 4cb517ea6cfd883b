import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseEnv } from 'node:util';
import { parse as parseJsonc } from 'jsonc-parser';
import { parse as parseToml } from 'smol-toml';
import { homeOf } from '../shared/host-paths.ts';
import type { Variables } from './apis/api.ts';

/** What an agent's own files on the host say about keys. Its subscription's tokens are never taken. */
export interface AgentConfig {
  /** The file that holds the key, if any does. */
  path: string;
  /** The settings, under the names of the matching variables. */
  variables: Record<string, unknown>;
  /** A shell command that prints the key. */
  keyCommand?: string;
  /** The only variable whose key is meant for this base URL. */
  keyVariable?: string;
  /** The keys that the agent itself would send to this base URL. */
  sends?: string[];
  /** The variables that decide what this file says. */
  reads?: string[];
}

function read(path: string, parse: (text: string) => unknown = parseJsonc): unknown {
  try {
    return parse(new TextDecoder().decode(readFileSync(path)));
  } catch {
    // A file that the agent itself could not use holds no credential, and a parser's message would quote its keys.
    return undefined;
  }
}

function at(value: unknown, ...keys: string[]): unknown {
  return keys.reduce((found, key) => (found as Record<string, unknown> | undefined)?.[key], value);
}

function textAt(value: unknown, ...keys: string[]): string | undefined {
  const found = at(value, ...keys);
  return typeof found === 'string' && found ? found : undefined;
}

export function claudeConfig(env: Variables): AgentConfig {
  const path = join(env.CLAUDE_CONFIG_DIR || join(homeOf(env), '.claude'), 'settings.json');
  const settings = read(path);
  return { path, variables: Object(at(settings, 'env')), keyCommand: textAt(settings, 'apiKeyHelper') };
}

/** The API key that Claude Code makes when its user signs in to the Console. */
export function claudeConsoleKey(env: Variables): AgentConfig {
  const path = join(env.CLAUDE_CONFIG_DIR || homeOf(env), '.claude.json');
  // This file grows to megabytes, and the tolerant parser is slow.
  const key = textAt(read(path, JSON.parse), 'primaryApiKey');
  // Claude Code sends it to the base URL in its settings, so calls must not go round a company's gateway.
  return { path, variables: key ? { ...claudeConfig(env).variables, ANTHROPIC_API_KEY: key } : {} };
}

export function codexConfig(env: Variables): AgentConfig {
  const folder = env.CODEX_HOME || join(homeOf(env), '.codex');
  const [configPath, authPath] = [join(folder, 'config.toml'), join(folder, 'auth.json')];
  const config = read(configPath, parseToml);
  const custom = at(config, 'model_providers', textAt(config, 'model_provider') ?? '');
  const query = new URLSearchParams(Object(at(custom, 'query_params'))).toString();
  const base = textAt(custom, 'base_url')?.concat(query && `?${query}`) ?? textAt(config, 'openai_base_url');
  const keyVariable = textAt(custom, 'env_key');
  if (keyVariable) return { path: configPath, variables: { OPENAI_BASE_URL: base }, keyVariable };
  if (custom && !at(custom, 'requires_openai_auth')) {
    // Such a server has its own key or wants none, and must not be sent OpenAI's.
    const key = textAt(custom, 'experimental_bearer_token') ?? 'no-key-is-needed';
    return { path: configPath, variables: { OPENAI_BASE_URL: base, OPENAI_API_KEY: key } };
  }
  const key = textAt(read(authPath), 'OPENAI_API_KEY');
  return { path: authPath, variables: { OPENAI_BASE_URL: base, OPENAI_API_KEY: key } };
}

export function geminiConfig(env: Variables): AgentConfig {
  const path = join(env.GEMINI_CLI_HOME || homeOf(env), '.gemini', '.env');
  return { path, variables: Object(read(path, parseEnv)) };
}

/** Reads OpenCode's settings for one provider, as variables. `keyNames` are those in which OpenCode looks for a key. */
export function opencodeConfig(
  provider: string,
  keyNames: [string, ...string[]],
  urlName: string,
): (env: Variables) => AgentConfig {
  return (env) => {
    const configPath = join(env.XDG_CONFIG_HOME || join(homeOf(env), '.config'), 'opencode', 'opencode.json');
    const authPath = join(env.XDG_DATA_HOME || join(homeOf(env), '.local', 'share'), 'opencode', 'auth.json');
    const options = at(read(`${configPath}c`) ?? read(configPath), 'provider', provider, 'options');
    const option = (name: string): string | undefined =>
      textAt(options, name)?.replace(/\{env:(\w+)\}/g, (_match, variable) => env[variable] ?? '');
    const inOtherFile = option('apiKey')?.startsWith('{file:');
    const own = inOtherFile ? undefined : option('apiKey');
    const key = own || textAt(read(authPath), provider, 'key');
    const named = Array.from(JSON.stringify(options ?? '').matchAll(/\{env:(\w+)\}/g), ([, name = '']) => name);
    return {
      path: own ? configPath : authPath,
      variables: { [keyNames[0]]: key, [urlName]: option('baseURL') },
      sends: key ? [key] : inOtherFile ? [] : keyNames.flatMap((name) => env[name] ?? []),
      reads: ['XDG_CONFIG_HOME', 'XDG_DATA_HOME', ...named],
    };
  };
}
