import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { parseLoginPage } from '../../../lib/sandbox/credentials/login/callback.ts';
import { grepTree, oneEngine, pinAgents, shareAgentInstalls, until, useWorld } from '../../support/index.ts';
import { FINAL_ANSWER, startModelServer, taskPrompt } from '../../support/model-server.ts';
import { reply, startVendors } from './mocks.ts';

const vendors = await startVendors();
const claims = { email: 'a@example.com', 'https://api.openai.com/auth': { chatgpt_account_id: 'made-up-account' } };
const JWT = [{ alg: 'none' }, claims, 'x']
  .map((part) => Buffer.from(JSON.stringify(part)).toString('base64url'))
  .join('.');
const TOKENS = { access_token: JWT, id_token: JWT, refresh_token: 'made-up-refresh', expires_in: 3600 };
const PROFILE = { account: { uuid: 'a', email: 'a@example.com' }, organization: { uuid: 'o' } };
const model = await startModelServer();
afterAll(() => model.close());
vendors.answer = async ({ url, method, body }, res) => {
  const { pathname } = new URL(url);
  if (pathname.endsWith('/token')) return reply(res, 200, { ...TOKENS, scope: 'user:inference user:profile' });
  if (!/\/messages|\/responses|\/v1internal/.test(pathname)) return reply(res, 200, PROFILE);
  const answer = await fetch(model.url + pathname, { method, body: body || undefined });
  res.writeHead(answer.status, { 'content-type': answer.headers.get('content-type') }).end(await answer.text());
};

/** What a browser does once the user has signed in, up to the first page that is not on loopback. */
async function comeBack(page) {
  const asked = new URL(page).searchParams;
  let next = `${asked.get('redirect_uri')}?code=made-up&state=${asked.get('state')}`;
  while (next?.startsWith('http://')) {
    const response = await fetch(next.replace('localhost', '127.0.0.1'), { redirect: 'manual' });
    expect(response.status).toBeLessThan(400);
    await response.arrayBuffer();
    next = response.headers.get('location');
  }
}

test.each([
  'http://claude.com/?redirect_uri=http://localhost:4000/',
  'https://claude.com.corp.test/?redirect_uri=http://localhost:4000/',
  'https://claude.com/?redirect_uri=http://corp.test:4000/',
  'https://claude.com/?redirect_uri=http://localhost:22/',
  'https://claude.com/',
  '--flag',
])('the page %s is not opened', (page) => {
  expect(() => parseLoginPage(page, ['claude.com'])).toThrow('not a sign-in page');
});

oneEngine(
  'login',
  (engine) => {
    const world = useWorld(engine, { tools: ['claude-code', 'codex', 'gemini-cli'] });
    const page = join(world.home, 'page');
    const BROWSER = world.write(join(world.bin, 'browser'), `#!/bin/sh\necho "$1" > ${page}\n`, 0o755);
    const left = () =>
      ['sandboxes', 'trash']
        .map((name) => join(world.state, name))
        .filter(existsSync)
        .flatMap((path) => readdirSync(path))
        .filter((name) => name.includes('login'));

    beforeAll(async () => {
      pinAgents(world);
      shareAgentInstalls(world);
      await world.repo();
      // This installs the CLIs, which cannot be done through the vendors' proxy.
      await world.ok('ai', ['sandbox', 'create', 'work']);
      // The gateway and a login's own hosts follow the last command's proxy, so no later command may go without it.
      Object.assign(world.env, vendors.env);
    });

    async function begin(tool) {
      world.write(page, '');
      const login = world.spawnAi(['sandbox', 'login', tool], { env: { BROWSER }, cwd: world.root });
      let output = '';
      for (const stream of [login.stdout, login.stderr]) stream.on('data', (chunk) => (output += chunk));
      const ended = new Promise((resolve) => login.once('close', (exitCode) => resolve({ exitCode, output })));
      await until(() => login.exitCode !== null || readFileSync(page, 'utf8'));
      expect(login.exitCode, output).toBeNull();
      return { login, ended, url: readFileSync(page, 'utf8') };
    }

    test.each([
      ['claude', 'anthropic', { expiresAt: expect.any(Number) }],
      ['codex', 'openai', { accountId: 'made-up-account' }],
      [
        'gemini',
        'gemini',
        {
          expiresAt: expect.any(Number),
          client: {
            client_id: expect.stringContaining('.apps.googleusercontent.com'),
            client_secret: expect.any(String),
          },
        },
      ],
    ])(
      "%s's own login gets the browser's callback, and a sandbox then works without its tokens",
      async (tool, provider, more) => {
        const { ended, url } = await begin(tool);
        await comeBack(url);
        expect(await ended).toMatchObject({ exitCode: 0, output: expect.stringContaining('for all your sandboxes') });
        const stored = JSON.parse(readFileSync(join(world.state, `logins/${provider}.json`), 'utf8'));
        expect(stored).toEqual({
          version: 1,
          signedInAt: expect.any(Number),
          accessToken: JWT,
          refreshToken: 'made-up-refresh',
          ...more,
        });
        expect(left()).toEqual([]);

        vendors.seen = [];
        const task = ['sandbox', 'agent', 'work', '--tool', tool, '-p', taskPrompt(`touch by-${tool}`)];
        expect(await world.ok('ai', task)).toContain(FINAL_ANSWER);
        await world.ok('ai', ['sandbox', 'exec', 'work', 'test', '-e', `by-${tool}`]);
        const calls = vendors.seen.filter(({ body }) => body.includes('scripted-task'));
        expect([...new Set(calls.map(({ headers }) => headers.authorization))]).toEqual([`Bearer ${JWT}`]);
        const folders = ['sandboxes', 'logins'].map((name) => join(world.state, name));
        const holders = (await grepTree(world, ['-lF', '-e', 'made-up-refresh', '-e', JWT, ...folders]))
          .trimEnd()
          .split('\n');
        expect(holders).toContain(join(world.state, `logins/${provider}.json`));
        expect(holders.filter((path) => !path.includes('/logins/'))).toEqual([]);
      },
    );

    test('an interrupted or killed login leaves the earlier one, and no sandbox for long', async () => {
      const stored = join(world.state, 'logins/openai.json');
      for (const signal of ['SIGKILL', 'SIGINT']) {
        const { login, ended } = await begin('codex');
        login.kill(signal);
        await ended;
      }
      expect([left(), existsSync(stored)]).toEqual([[], true]);
      expect(await world.ok('ai', ['sandbox', 'login', 'codex', '--logout'])).toContain('is logged out');
      expect(existsSync(stored)).toBe(false);
      expect((await world.ai(['sandbox', 'login', 'opencode'])).stderr).toContain('NO_LOGIN');
    });
  },
  ['bubblewrap'],
);
