import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { resolveRuntimes } from '../../../lib/runtimes/index.ts';
import { hostCertificates } from '../../../lib/sandbox/host/certificates.ts';
import { npmAuthorization, npmRegistries } from '../../../lib/sandbox/host/npm.ts';
import { hostProxy } from '../../../lib/sandbox/host/proxy.ts';
import { runtimeHosts } from '../../../lib/sandbox/host/runtime-hosts.ts';
import { useWorld } from '../../support/index.ts';
import { privateCertificate } from '../network/mocks.ts';

const world = useWorld();
let made = 0;

function user(files, variables = {}) {
  const HOME = world.mkdir(join(world.root, `home-${made++}`));
  for (const [name, text] of Object.entries(files)) world.write(join(HOME, name), text);
  return { HOME, PATH: process.env.PATH, PREFIX: HOME, ...variables };
}

test('registries and their credentials are read as npm reads them', async () => {
  const npmrc = [
    '\uFEFF@a:registry = https://a.corp.test/npm',
    'registry=https://overridden.test/',
    '//a.corp.test/npm/:_authToken=$\u007bTOKEN}',
    '@b:registry=https://b.corp.test:8443/ ; a comment',
    '//b.corp.test:8443/:username=ann',
    `//b.corp.test:8443/:_password="${btoa('pw')}"`,
  ];
  const env = user({ '.npmrc': npmrc.join('\r\n') }, { TOKEN: 't', NPM_CONFIG_REGISTRY: 'http://u:p%40@c.corp.test' });
  expect(await npmRegistries(env)).toEqual([
    { url: 'http://c.corp.test/', authorization: `Basic ${btoa('u:p@')}` },
    { url: 'https://a.corp.test/npm/', scope: '@a', authorization: 'Bearer t' },
    { url: 'https://b.corp.test:8443/', scope: '@b', authorization: `Basic ${btoa('ann:pw')}` },
  ]);
});

test("with no setting, the registry is npm's own", async () => {
  const env = user({});
  const own = await world.ok('npm', ['config', 'get', 'registry'], { env: { ...env, npm_config_registry: undefined } });
  expect(await npmRegistries(env)).toEqual([{ url: own }]);
});

test('a token goes only to its own host and path', () => {
  const settings = { '//corp.test/a/:_authToken': 't' };
  const part = fc.constantFrom('a', 'ab', '..', '', 'corp.test');
  const hosts = fc.constantFrom('corp.test', 'corp.test:8443', 'corp.test.evil.test', 'x.corp.test');
  const property = fc.property(hosts, fc.array(part), (host, parts) => {
    const url = new URL(`https://${host}/${parts.join('/')}`);
    expect(npmAuthorization(settings, url)).toBe(url.href.startsWith('https://corp.test/a/') ? 'Bearer t' : undefined);
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});

test("the proxy comes from the variables, then from npm's settings", () => {
  const files = { '.npmrc': 'proxy=http://npm.test:1\nnoproxy[]=a.test\nnoproxy[]=b.test' };
  expect(hostProxy(user(files, { HTTPS_PROXY: ' p.test:3128 ' }))).toEqual({
    http: 'http://npm.test:1',
    https: 'http://p.test:3128',
    noProxy: 'a.test,b.test',
  });
  expect(() => hostProxy(user({}, { https_proxy: 'http://u:se/cret@p' }))).toThrow(/^The proxy in https_proxy is not/);
});

test('the CA bundle holds each certificate once, and no key', () => {
  const { cert, key } = privateCertificate();
  const env = user({ 'both.pem': `${key}${cert}${cert}`.replaceAll('\n', '\r\n') }, { SSL_CERT_FILE: '/no/such' });
  const bundle = hostCertificates({ ...env, NODE_EXTRA_CA_CERTS: join(env.HOME, 'both.pem') });
  expect(bundle).toBe(hostCertificates(env) + cert);
  expect(() => hostCertificates({ ...env, NODE_EXTRA_CA_CERTS: env.HOME })).toThrow('cannot be read (EISDIR)');
});

test("a runtime's hosts follow the user's own mirrors", async () => {
  const env = user(
    {
      '.npmrc': 'registry=https://npm.corp.test:8443/x',
      '.config/pip/pip.conf': '[global]\r\nindex-url = https://u:p@pip.corp.test/simple\r\n',
      '.m2/settings.xml':
        '<!-- <mirror><url>https://old.test</url></mirror> --><mirror><url>https://maven.corp.test/all</url></mirror>',
      '.cargo/config.toml': '[source.corp]\nregistry = "sparse+https://cargo.corp.test/"',
    },
    { GOPROXY: 'https://go.corp.test,direct' },
  );
  const hosts = await runtimeHosts(resolveRuntimes(['node', 'python', 'java', 'go', 'rust'], env.HOME), env);
  expect(hosts.filter((host) => host.includes('.test')).sort()).toEqual([
    'cargo.corp.test',
    'go.corp.test',
    'maven.corp.test',
    'npm.corp.test:8443',
    'pip.corp.test',
  ]);
});
