import { existsSync, statSync } from 'node:fs';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { forgetLogin, saveLogin } from '../../../lib/sandbox/credentials/login/tokens.ts';
import { loginPath } from '../../../lib/sandbox/credentials/source.ts';
import { reply, singleUseTokens, startGateway, startVendors } from './mocks.ts';

const vendors = await startVendors();
let tokens = singleUseTokens();
let now = Date.now();
const later = (ms) => {
  now += ms;
  vi.setSystemTime(now);
};
const signIn = (provider, more = {}) =>
  saveLogin(provider, { accessToken: tokens.access(), refreshToken: tokens.refresh(), ...more });

beforeEach(() => {
  tokens = singleUseTokens();
  Object.assign(vendors, { answer: tokens.answer, seen: [] });
  later(60_000);
});
afterEach(() => Promise.all(['anthropic', 'openai', 'gemini'].map(forgetLogin)));

test.each([
  ['anthropic', '/v1/messages', 'https://api.anthropic.com/v1/messages', 'platform.claude.com/v1/oauth/token'],
  ['openai', '/v1/responses', 'https://chatgpt.com/backend-api/codex/responses', 'auth.openai.com/oauth/token'],
  [
    'gemini',
    '/v1internal:streamGenerateContent',
    'https://cloudcode-pa.googleapis.com/v1internal:streamGenerateContent',
    'oauth2.googleapis.com/token',
  ],
])('three gateways share one renewal of the %s login, when it is refused or due', async (id, path, url, tokenUrl) => {
  await signIn(id, { client: { client_id: 'made-up' } });
  // A subscription's token is for its vendor alone.
  const elsewhere = { [id]: { base_url: 'https://llm.corp.test' } };
  const gateways = await Promise.all([1, 2, 3].map(() => startGateway(vendors, {}, elsewhere)));
  const statuses = async () =>
    (await Promise.all(gateways.map(({ call }) => call(`/${id}${path}`)))).map(({ status }) => status);
  expect(await statuses()).toEqual([200, 200, 200]);
  expect(vendors.seen[0].url).toBe(url);
  tokens.expired = true;
  expect(await statuses()).toEqual([200, 200, 200]);
  later(3590_000);
  expect(await statuses()).toEqual([200, 200, 200]);
  const renewal = { url: `https://${tokenUrl}`, grant_type: 'refresh_token', client_id: expect.any(String) };
  expect(tokens.renewals).toMatchObject([renewal, renewal]);
  expect(statSync(loginPath(id)).mode & 0o077).toBe(0);
});

test('a login that the vendor has ended is forgotten, and one that it cannot renew just now is kept', async () => {
  const { call } = await startGateway(vendors);
  await signIn('anthropic', { expiresAt: 1, refreshToken: 'made-up-spent' });
  vendors.answer = ({ body }, res) => reply(res, 503, body);
  for (const _ of [1, 2]) {
    const answer = await call('/anthropic/v1/messages');
    expect(answer).toMatchObject({ status: 502, body: expect.not.stringContaining('made-up') });
  }
  expect(vendors.seen).toHaveLength(1);
  expect(existsSync(loginPath('anthropic'))).toBe(true);
  later(60_000);
  vendors.answer = tokens.answer;
  const answer = await call('/anthropic/v1/messages');
  expect(answer).toMatchObject({ status: 401, body: expect.stringContaining('ai sandbox login') });
  expect(existsSync(loginPath('anthropic'))).toBe(false);
});

test('a sandbox that hangs up during a renewal does not lose the new token', async () => {
  await signIn('anthropic', { expiresAt: 1 });
  const [first, second] = [await startGateway(vendors), await startGateway(vendors)];
  vendors.answer = (call, res) => {
    first.server.closeAllConnections();
    tokens.answer(call, res);
  };
  await expect(first.call('/anthropic/v1/messages')).rejects.toThrow();
  expect((await second.call('/anthropic/v1/messages')).status).toBe(200);
  expect(tokens.renewals).toHaveLength(1);
});
