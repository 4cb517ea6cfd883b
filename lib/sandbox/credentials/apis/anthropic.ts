import { claudeConfig, claudeConsoleKey, opencodeConfig } from '../agent-configs.ts';
import { type Api, bearer, type Call, type Headers, MODEL, under } from './api.ts';

const OAUTH_BETA = 'oauth-2025-04-20';

export function oauthHeaders(token: string, call: Call): Headers {
  const betas = new Set([...(call.headers['anthropic-beta']?.split(/\s*,\s*/) ?? []), OAUTH_BETA]);
  return { ...bearer(token), 'anthropic-beta': [...betas].join(',') };
}

function keyHeaders(key: string, keyName: string | undefined, call: Call): Headers {
  if (keyName === 'CLAUDE_CODE_OAUTH_TOKEN' || key.startsWith('sk-ant-oat')) return oauthHeaders(key, call);
  if (keyName === 'ANTHROPIC_AUTH_TOKEN') return bearer(key);
  if (keyName === 'ANTHROPIC_API_KEY' || key.startsWith('sk-ant-')) return { 'x-api-key': key };
  // A command's key for a company's gateway may be of either kind.
  return { 'x-api-key': key, ...bearer(key) };
}

/** `ANTHROPIC_CUSTOM_HEADERS` has one `Name: value` a line. */
function customHeaders(text = ''): Headers {
  const lines = [...text.matchAll(/^ *([\w-]+) *:(.+)$/gm)];
  return Object.fromEntries(lines.map(([, name = '', value = '']) => [name.toLowerCase(), value.trim()]));
}

export const anthropic: Api = {
  keys: ['ANTHROPIC_AUTH_TOKEN', 'ANTHROPIC_API_KEY', 'CLAUDE_CODE_OAUTH_TOKEN'],
  companions: /^(ANTHROPIC_BASE_URL|ANTHROPIC_CUSTOM_HEADERS|CLAUDE_CONFIG_DIR)$/,
  configs: [claudeConfig, claudeConsoleKey, opencodeConfig('anthropic', ['ANTHROPIC_API_KEY'], 'ANTHROPIC_BASE_URL')],
  calls: [/^POST \/v1\/messages(\/count_tokens)?$/, new RegExp(`^GET /v1/models(/${MODEL})?$`)],
  authorize(call, { key = '', keyName, variables, settings }) {
    const base = settings.base_url ?? variables.ANTHROPIC_BASE_URL ?? 'https://api.anthropic.com';
    const custom = customHeaders(variables.ANTHROPIC_CUSTOM_HEADERS);
    return {
      // OpenCode's users write the base URL with `/v1`, and Claude Code's without.
      url: under(base.replace(/\/v1\/?$/, ''), call.path, call.query),
      headers: { ...keyHeaders(key, keyName, call), ...custom },
      secrets: [key, ...Object.values(custom).map((value) => value.replace(/^Bearer /, ''))],
    };
  },
};
