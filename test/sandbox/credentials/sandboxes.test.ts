import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { gatewayUrl } from '../../../lib/sandbox/credentials/providers.ts';
import { endProcess, oneEngine, until, useWorld } from '../../support/index.ts';
import { singleUseTokens, startVendors } from './mocks.ts';

const vendors = await startVendors();
const ok = vendors.answer;
const CALL = `curl -sS -d {} ${gatewayUrl('anthropic')}/v1/messages`;
const key = (name) => ({ ANTHROPIC_API_KEY: `made-up-${name}` });

oneEngine('the gateway in sandboxes', (engine) => {
  const agents = { caller: { command: 'node', providers: ['anthropic'] } };
  const world = useWorld(engine, { tools: ['caller'], agents, network: { mode: 'none' } });
  const ai = (env, ...args) => world.ok('ai', ['sandbox', ...args], { env: { ...vendors.env, ...env } });
  const sh = (branch, script, env = {}) => ai(env, 'exec', branch, '--', 'sh', '-c', script);
  const lastKey = () => vendors.seen.at(-1).headers['x-api-key'];
  const keyUsed = async (branch, env = {}) => {
    expect(await sh(branch, CALL, env)).toBe('{"ok":true}');
    return lastKey();
  };
  const warnings = async (env = {}) => JSON.parse(await ai(env, 'ls', '--json')).map((one) => one.warnings.join());

  beforeAll(async () => {
    await world.repo();
    // An image, where one is needed, is built without the vendors' proxy.
    await world.ok('ai', ['sandbox', 'create', 'a'], { env: key('a') });
    await ai({ ...key('b'), ANTHROPIC_BASE_URL: 'https://b.corp.test' }, 'create', 'b');
    await ai({}, 'create', 'c');
  });

  test('each keeps the key of its own shell, through commands from a shell with none', async () => {
    expect([await keyUsed('a'), await keyUsed('b')]).toEqual(['made-up-a', 'made-up-b']);
    expect(vendors.seen.map(({ url }) => new URL(url).host)).toEqual(['api.anthropic.com', 'b.corp.test']);
    expect(await sh('c', CALL)).toContain('needs credentials for anthropic');
    expect(await sh('a', CALL.replace('/anthropic', '/openai'), { OPENAI_API_KEY: 'made-up' })).toContain('REFUSED');
    expect(await warnings()).toEqual(['', '', '']);
  });

  test('a running agent takes a rotated key, and outlives a killed broker', async () => {
    await sh('a', `setsid sh -c 'until [ -e ~/done ]; do ${CALL}; sleep 0.1; done' >/dev/null 2>&1 </dev/null &`);
    await sh('a', 'true', key('rotated'));
    await until(() => lastKey() === 'made-up-rotated');
    await sh('a', 'true');
    const broker = () => JSON.parse(readFileSync(join(world.state, 'broker.json'), 'utf8'));
    await endProcess((await until(() => broker().keeperPid && broker())).pid);
    // No command is run until the calls come again. One may have been on its way.
    vendors.seen = [];
    await until(() => vendors.seen.length > 2);
    expect(lastKey()).toBe('made-up-rotated');
    await ai({}, 'stop', 'a');
    expect(await keyUsed('b')).toBe('made-up-b');
  });

  test('after a reboot, ls says which need credentials, and the next command that has them supplies them', async () => {
    await sh('a', 'true');
    await world.endBroker();
    const missing = expect.stringMatching(/^needs credentials: ANTHROPIC_API_KEY/);
    expect(await warnings()).toEqual([missing, missing, '']);
    expect(await sh('a', CALL)).toContain('needs credentials');
    expect(await keyUsed('b', key('again'))).toBe('made-up-again');
    expect(await warnings(key('ls'))).toEqual([missing, '', '']);

    world.configure({ credentials: { anthropic: { key_command: 'echo made-up-command' } } });
    expect(await keyUsed('a')).toBe('made-up-command');
    expect(await warnings()).toEqual(['', '', '']);
    world.configure({ credentials: undefined });
  });

  test('three sandboxes survive the expiry of a shared login, whose refresh tokens work once', async () => {
    // The login also takes the place of the key that is held for `b`.
    const tokens = singleUseTokens();
    vendors.answer = tokens.answer;
    const login = { version: 1, signedInAt: 1, accessToken: tokens.access(), refreshToken: tokens.refresh() };
    world.write(join(world.state, 'logins/anthropic.json'), JSON.stringify(login));
    const all = () => Promise.all(['a', 'b', 'c'].map((branch) => sh(branch, CALL)));
    expect(await all()).toEqual(Array(3).fill('{"ok":true}'));
    for (const renewals of [1, 2]) {
      tokens.expired = true;
      expect(await all()).toEqual(Array(3).fill('{"ok":true}'));
      expect(tokens.renewals).toHaveLength(renewals);
      // The next broker must go on from the newest token.
      await world.endBroker();
    }
    vendors.answer = ok;
    expect(await keyUsed('b', key('later'))).toBe('made-up-later');
  });
});
