import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { beforeEach, expect, onTestFinished, test, vi } from 'vitest';
import { reply, startGateway, startVendors } from './mocks.ts';

const KEY = 'made-up/key+0123456789abcdef';
const MESSAGES = '/anthropic/v1/messages';
const vendors = await startVendors();
const ok = vendors.answer;
beforeEach(() => void Object.assign(vendors, { answer: ok, seen: [] }));

test.each([
  ['ANTHROPIC_API_KEY', `${MESSAGES}?beta=true`, 'api.anthropic.com/v1/messages?beta=true', { 'x-api-key': KEY }],
  ['ANTHROPIC_AUTH_TOKEN', MESSAGES, 'api.anthropic.com/v1/messages', { authorization: `Bearer ${KEY}` }],
  [
    'CLAUDE_CODE_OAUTH_TOKEN',
    MESSAGES,
    'api.anthropic.com/v1/messages',
    { authorization: `Bearer ${KEY}`, 'anthropic-beta': 'own,oauth-2025-04-20' },
  ],
  ['OPENAI_API_KEY', '/openai/v1/responses', 'api.openai.com/v1/responses', { authorization: `Bearer ${KEY}` }],
  [
    'GEMINI_API_KEY',
    '/gemini/v1beta/models/flash-2.5:streamGenerateContent?alt=sse&key=inside',
    'generativelanguage.googleapis.com/v1beta/models/flash-2.5:streamGenerateContent?alt=sse',
    { 'x-goog-api-key': KEY },
  ],
])('%s is added for its own vendor, in place of what the sandbox sent', async (name, path, url, added) => {
  const { call } = await startGateway(vendors, { [name]: ` ${KEY}\r\n` });
  const dropped = ['authorization', 'x-api-key', 'x-goog-api-key', 'host', 'cookie', 'x-http-method-override'];
  const headers = { ...Object.fromEntries(dropped.map((each) => [each, 'inside'])), 'anthropic-beta': 'own' };
  expect(await call(path, { headers, body: '{"é":1}' })).toMatchObject({ status: 200, body: '{"ok":true}' });
  expect(vendors.seen).toMatchObject([{ url: `https://${url}`, body: '{"é":1}', headers: added }]);
  expect(JSON.stringify(vendors.seen)).not.toContain('inside');
});

test.each([
  [{ ANTHROPIC_BASE_URL: 'https://llm.corp.test/a/' }, {}, MESSAGES, 'llm.corp.test/a/v1/messages'],
  [{ ANTHROPIC_BASE_URL: 'https://llm.corp.test/v1' }, {}, MESSAGES, 'llm.corp.test/v1/messages'],
  [
    { ANTHROPIC_BASE_URL: 'https://llm.corp.test' },
    { anthropic: { base_url: 'https://set.corp.test' } },
    MESSAGES,
    'set.corp.test/v1/messages',
  ],
  [{ OPENAI_BASE_URL: 'https://llm.corp.test' }, {}, '/openai/v1/responses', 'llm.corp.test/v1/responses'],
  [
    { OPENAI_BASE_URL: 'https://llm.corp.test/openai?api-version=1' },
    {},
    '/openai/v1/responses?api-version=2',
    'llm.corp.test/openai/responses?api-version=1',
  ],
])("the user's own base URL is used: %j %j", async (env, settings, path, url) => {
  const { call } = await startGateway(vendors, { ANTHROPIC_API_KEY: KEY, OPENAI_API_KEY: KEY, ...env }, settings);
  await call(path);
  expect(vendors.seen).toMatchObject([{ url: `https://${url}` }]);
});

test("only model calls of the sandbox's own providers leave the host", async () => {
  const { call } = await startGateway(vendors, { ANTHROPIC_API_KEY: KEY, OPENAI_API_KEY: KEY }, {}, ['anthropic']);
  const refused = [
    '/openai/v1/responses',
    '/anthropic/v1/files',
    '/anthropic/v1/organizations/api_keys',
    '/anthropic/v1/messages/batches',
    '/anthropic/v1/messages/../files',
    '/anthropic//llm.corp.test/v1/messages',
    'https://llm.corp.test/anthropic/v1/messages',
    '/constructor/v1/messages',
  ];
  for (const path of refused) expect(await call(path), path).toMatchObject({ status: 403 });
  expect(await call(MESSAGES, { method: 'DELETE', body: '' })).toMatchObject({ status: 403 });
  expect(await call('/anthropic/v1/models/%2e%2e', { method: 'GET' })).toMatchObject({ status: 403 });
  expect(vendors.seen).toEqual([]);
  expect(await call('/anthropic/v1/models', { method: 'GET' })).toMatchObject({ status: 200 });
});

test('each event is passed on before the next is sent, and a caller that hangs up ends the call', async () => {
  const { open } = await startGateway(vendors, { ANTHROPIC_API_KEY: KEY });
  let upstream = null;
  vendors.answer = (_call, res) => {
    upstream = res;
    res.writeHead(200, { 'content-type': 'text/event-stream' }).flushHeaders();
  };
  const response = await open(MESSAGES);
  for (const event of ['data: 1\n\n', 'data: made-up\n\n']) {
    upstream.write(event);
    expect(String(await once(response, 'data'))).toBe(event);
  }
  response.destroy();
  await once(upstream, 'close');
});

test.each([200, 401, 500])('a key that is echoed with status %i does not pass back', async (status) => {
  const env = { ANTHROPIC_API_KEY: KEY, ANTHROPIC_CUSTOM_HEADERS: 'X-Team: made-up-team-secret-0123\r\nX-N: 1' };
  const { call } = await startGateway(vendors, env);
  vendors.answer = ({ headers }, res) => {
    res.writeHead(status, `no ${KEY}`, { 'www-authenticate': `bad ${KEY}`, 'set-cookie': 'session=made-up' });
    res.write(`1 ${headers['x-team']} ${encodeURIComponent(KEY)} ${KEY.slice(0, 9)}`);
    setTimeout(() => res.end(`${KEY.slice(9)}.`), 20);
  };
  const answer = await call(MESSAGES);
  expect(answer).toMatchObject({ status, body: expect.stringMatching(/^1 \*+ \*+ \*+\.$/) });
  expect(JSON.stringify(answer)).not.toContain('made-up');
});

test.each([
  ['a redirect', 307, { location: 'https://other.corp.test/' }],
  ['a compressed reply', 400, { 'content-encoding': 'gzip' }],
])('%s is neither followed nor passed on', async (what, status, headers) => {
  const { call } = await startGateway(vendors, { ANTHROPIC_API_KEY: KEY });
  vendors.answer = (_call, res) => res.writeHead(status, headers).end(gzipSync(KEY));
  expect(await call(MESSAGES)).toMatchObject({ status: 502, body: expect.stringContaining(what) });
  expect(vendors.seen).toHaveLength(1);
});

test('no variable leads key_command into a worktree', async () => {
  const worktree = join(process.env.AGENT_INFRA_HOME, 'sandboxes/app-x-1/workspace');
  const env = { PYTHONPATH: `${worktree}/src:/opt/lib`, NODE_OPTIONS: `--require=${worktree}/a.js`, OTHER: 'a:b' };
  const { call } = await startGateway(vendors, env, {
    anthropic: { key_command: 'echo "$PYTHONPATH,$NODE_OPTIONS,$OTHER"' },
  });
  await call(MESSAGES);
  expect(vendors.seen[0].headers['x-api-key']).toBe('/opt/lib,,a:b');
});

test('key_command runs once for many calls, and again as soon as its key is refused', async () => {
  // The pause between two runs must not pass on a slow machine.
  vi.useFakeTimers({ toFake: ['Date'] });
  onTestFinished(() => void vi.useRealTimers());
  const settings = { openai: { key_command: 'echo run >> runs; cat key' } };
  const { call, home } = await startGateway(vendors, {}, settings);
  let valid = '';
  vendors.answer = ({ headers }, res) => reply(res, headers.authorization === `Bearer ${valid}` ? 200 : 401, {});
  const statuses = async () =>
    (await Promise.all([1, 2, 3].map(() => call('/openai/v1/responses')))).map(({ status }) => status);
  for (valid of ['made-up-first', 'made-up-second']) {
    writeFileSync(join(home, 'key'), `${valid}\r\nnotes: none\n`);
    expect(await statuses()).toEqual([200, 200, 200]);
  }
  valid = 'revoked';
  expect(await statuses()).toEqual([401, 401, 401]);
  expect(readFileSync(join(home, 'runs'), 'utf8')).toBe('run\nrun\n');
});

test.each([
  [{}, {}, 401, /needs credentials for anthropic.*ai sandbox login claude-code/],
  [{}, { key_command: `echo ${KEY}; echo ${KEY} >&2; exit 3` }, 401, /key_command exited with code 3/],
  [{}, { key_command: 'true' }, 401, /key_command printed nothing/],
  [{ ANTHROPIC_API_KEY: `${KEY}\nx: y` }, {}, 401, /ANTHROPIC_API_KEY has spaces/],
  [{ ANTHROPIC_API_KEY: KEY, ANTHROPIC_BASE_URL: 'https://a:made-up@llm.corp.test' }, {}, 400, /base URL/],
  [{ ANTHROPIC_API_KEY: KEY, ANTHROPIC_BASE_URL: 'llm.corp.test' }, {}, 400, /base URL/],
  [{ ANTHROPIC_API_KEY: KEY, NODE_EXTRA_CA_CERTS: '' }, {}, 502, /NODE_EXTRA_CA_CERTS/],
])('a failure names its cause and no secret: %j %j', async (env, anthropic, status, cause) => {
  const { call } = await startGateway(vendors, env, { anthropic });
  const answer = await call(MESSAGES);
  expect(answer.status).toBe(status);
  expect(JSON.parse(answer.body).error.message).toMatch(cause);
  expect(answer.body).not.toContain('made-up');
  expect(vendors.seen).toEqual([]);
});

test('a body past the limit is refused, and the next call works', async () => {
  const { call } = await startGateway(vendors, { ANTHROPIC_API_KEY: KEY });
  expect(await call(MESSAGES, { body: Buffer.alloc(257 * 2 ** 20) })).toMatchObject({ status: 413 });
  expect(await call(MESSAGES)).toMatchObject({ status: 200 });
  expect(vendors.seen).toHaveLength(1);
});
