import fc from 'fast-check';
import { expect, test } from 'vitest';
import { resolveRuntimes } from '../../lib/runtimes/index.ts';
import { hidePathToken } from '../../lib/runtimes/path-token.ts';
import { runtimeSettings, toolRegistries } from '../../lib/sandbox/host/runtime-hosts.ts';
import { npmAccess } from '../../lib/sandbox/network/npm-access.ts';

const at = (part) => `https://dl.corp.test/${part}/team/simple/`;

test('a token in a path becomes stars, unless the registry has another credential', () => {
  const mixed = fc.stringMatching(/^[a-zA-Z0-9]{13,40}$/).map((rest) => `A1b${rest}`);
  const property = fc.property(fc.oneof(fc.uuid(), mixed), (token) => {
    expect(hidePathToken(at(token))).toEqual({ url: at('*'.repeat(token.length)), token });
    expect(hidePathToken(at(token), 'Basic x')).toEqual({ url: at(token) });
  });
  fc.assert(property, { seed: 1 });
});

test.each(['python3-virtual-releases', 'MyCompanyPlatform', 'SharedLibraries2024', '12345678'])(
  '%s is no token',
  (part) => {
    expect(hidePathToken(at(part)).token).toBeUndefined();
  },
);

test('pip and Go get stars, and the proxy knows what they stand for', async () => {
  const token = 'madeUp0Path1Token2';
  const env = { ...process.env, PIP_INDEX_URL: at(token), GOPROXY: `https://go.corp.test/${token},direct` };
  const access = { proxy: new URL('http://127.0.0.1:1'), certificates: '', caFile: '/ca', folder: '/control' };
  const inside = await runtimeSettings(resolveRuntimes(['python', 'go'], env.HOME), access, env);
  expect(JSON.stringify(inside)).not.toContain(token);
  const page = new URL(`${at('*'.repeat(token.length))}requests/`);
  expect(JSON.stringify(inside)).toContain(page.href.replace('requests/', ''));
  expect(npmAccess(toolRegistries(['python'], env), 'GET', page)).toEqual({ token });
});
