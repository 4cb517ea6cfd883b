import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { hold, withHeld } from '../../../lib/sandbox/credentials/held.ts';
import { APIS, findCredential } from '../../../lib/sandbox/credentials/providers.ts';
import { lookUp } from '../../../lib/sandbox/credentials/source.ts';
import { scratch } from '../network/mocks.ts';

function host(files, env = {}) {
  const home = scratch();
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(home, path)), { recursive: true });
    const text = typeof content === 'string' ? content : JSON.stringify(content, null, 2);
    writeFileSync(join(home, path), text);
  }
  return { HOME: home, ...env };
}
const find = (id, env, settings?) => lookUp(id, APIS[id], env, settings);
const CUSTOM = 'model_provider = "corp"\n[model_providers.corp]\nbase_url = "https://llm.corp.test/v1"\n';

test.each([
  ['anthropic', '.claude/settings.json', '{"env":\n{"ANTHROPIC_API_KEY": "k"}}\n'],
  ['anthropic', '.local/share/opencode/auth.json', '{"anthropic":\n{"type": "api", "key": "k"}}'],
  ['anthropic', '.claude.json', '{"primaryApiKey":\n"k"}'],
  ['openai', '.codex/auth.json', '{"OPENAI_API_KEY":\n"k"}'],
  ['openai', '.codex/config.toml', `${CUSTOM}experimental_bearer_token = "k"\n`],
  ['gemini', '.gemini/.env', 'GEMINI_API_KEY=k\n# mine\n'],
])("%s's key is found in %s, however the file was saved", (id, path, text) => {
  for (const saved of [text, `\uFEFF${text.replaceAll('\n', '\r\n')}`]) {
    const env = host({ [path]: saved });
    expect(find(id, env).key).toBe('k');
    expect(findCredential(id, env)).toEqual({ kind: 'agent-config', name: join(env.HOME, path), subscription: false });
  }
});

test("the host's own subscription logins are never a source", () => {
  const env = host({
    '.claude/.credentials.json': { claudeAiOauth: { accessToken: 'a', refreshToken: 'r', expiresAt: 9e12 } },
    '.codex/auth.json': { OPENAI_API_KEY: null, tokens: { access_token: 'a', refresh_token: 'r' } },
    '.gemini/oauth_creds.json': { access_token: 'a', refresh_token: 'r' },
    '.local/share/opencode/auth.json': { openai: { type: 'oauth', access: 'a', refresh: 'r' } },
  });
  for (const id of Object.keys(APIS)) expect(findCredential(id, env), id).toBeUndefined();
});

test.each(['', '{', 'null', '[1]', '{"env": 5}', '= not toml'])('a file that holds %j is no source', (text) => {
  const files = ['.claude/settings.json', '.claude.json', '.codex/config.toml', '.codex/auth.json', '.gemini/.env'];
  const env = host(Object.fromEntries(files.map((path) => [path, text])), { ANTHROPIC_API_KEY: ' ' });
  for (const id of Object.keys(APIS)) expect(findCredential(id, env), id).toBeUndefined();
});

test("a variable wins over key_command, and that over the agent's own settings", () => {
  const env = host({ '.claude/settings.json': { apiKeyHelper: 'helper' } });
  const settings = { key_command: 'command' };
  expect(find('anthropic', { ...env, ANTHROPIC_API_KEY: 'k' }, settings)).toMatchObject({ key: 'k' });
  expect(find('anthropic', env, settings)).toMatchObject({ keyCommand: 'command' });
  expect(find('anthropic', env)).toMatchObject({ keyCommand: 'helper' });
});

test('a key goes only to the server that it was set up with', () => {
  const base = { ANTHROPIC_BASE_URL: 'https://llm.corp.test' };
  const shell = { ANTHROPIC_API_KEY: 'shell', OPENAI_API_KEY: 'shell' };
  expect(find('anthropic', host({ '.claude/settings.json': { env: base } }, shell)).variables).toMatchObject(base);
  const signedIn = host({ '.claude/settings.json': { env: base }, '.claude.json': { primaryApiKey: 'console' } });
  expect(find('anthropic', signedIn)).toMatchObject({ key: 'console', variables: base });
  const paired = host({ '.claude/settings.json': { env: { ...base, ANTHROPIC_AUTH_TOKEN: 'corp' } } });
  expect(find('anthropic', paired)).toMatchObject({ key: 'corp', variables: base });
  expect(find('anthropic', { ...paired, ...shell }).variables).not.toHaveProperty('ANTHROPIC_BASE_URL');

  const codex = host({ '.codex/config.toml': `${CUSTOM}env_key = "CORP_KEY"` }, shell);
  expect(find('openai', codex)).toBeUndefined();
  const variables = { OPENAI_BASE_URL: 'https://llm.corp.test/v1' };
  expect(find('openai', { ...codex, CORP_KEY: 'corp' })).toMatchObject({ key: 'corp', variables });
});

test("a shell's key goes to OpenCode's baseURL where OpenCode would send it there", () => {
  const baseURL = 'https://llm.corp.test/v1';
  const hostWith = (options, env) =>
    host({ '.config/opencode/opencode.json': { provider: { anthropic: { options: { baseURL, ...options } } } } }, env);
  const urlOf = (options, env) => find('anthropic', hostWith(options, env)).variables.ANTHROPIC_BASE_URL;
  const shell = { ANTHROPIC_API_KEY: 'shell' };
  expect(urlOf({}, shell)).toBe(baseURL);
  expect(urlOf({ apiKey: '{env:ANTHROPIC_API_KEY}' }, shell)).toBe(baseURL);
  expect(urlOf({}, { ...shell, ANTHROPIC_BASE_URL: 'https://own.test' })).toBe('https://own.test');
  for (const apiKey of ['another', '{file:~/key}']) expect(urlOf({ apiKey }, shell)).toBeUndefined();
  expect(urlOf({}, { CLAUDE_CODE_OAUTH_TOKEN: 'subscription' })).toBeUndefined();

  const memory = new Map();
  const vault = { remember: memory.set.bind(memory), recall: memory.get.bind(memory) };
  const bare = hostWith({ baseURL: '{env:CORP_URL}' }, {});
  hold(vault, 'anthropic', { ...bare, ...shell, CORP_URL: baseURL });
  expect(find('anthropic', withHeld(vault, 'anthropic', bare)).variables.ANTHROPIC_BASE_URL).toBe(baseURL);
});

test('a cloud is chosen for each agent apart', () => {
  const env = host({ '.claude/settings.json': { env: { CLAUDE_CODE_USE_VERTEX: '1', CLAUDE_CODE_USE_BEDROCK: '0' } } });
  const settings = { azure: { base_url: 'https://ai.corp.test', tools: ['codex'] } };
  const clouds = (agent) => ['bedrock', 'vertex', 'azure'].filter((id) => findCredential(id, env, settings, agent));
  expect(['claude-code', 'codex', 'gemini-cli'].map(clouds)).toEqual([['vertex'], ['azure'], []]);
});
