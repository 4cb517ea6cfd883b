import fc from 'fast-check';
import { parse } from 'smol-toml';
import { expect, test } from 'vitest';
import { registriesOf, resolveRuntimes } from '../../lib/runtimes/index.ts';
import { netrcLogin } from '../../lib/runtimes/logins.ts';
import { npmAccess } from '../../lib/sandbox/network/npm-access.ts';

const FAMILIES = ['python', 'go', 'java', 'rust'];
const ORIGIN = 'https://corp.test';
const basic = (login) => `Basic ${btoa(login)}`;
const server = (id, password) =>
  `<server><id>${id}</id><username>ann</username><password>${password}</password></server>`;
const profile = (id, rest = '') =>
  `<profile><id>${id}</id>${rest}<repositories><repository><id>${id}</id><url>${ORIGIN}/${id}</url></repository></repositories></profile>`;

const files = {
  '.config/pip/pip.conf': `[global]\nindex-url = https://ann:s3cret%40pip@corp.test/g/-/packages/pypi/simple\nextra-index-url =\n  https://a.test/simple\n  https://b.test/simple\n`,
  '.config/uv/uv.toml': `[[index]]\nname = "my-corp"\nurl = "${ORIGIN}/uv/simple"\nexplicit = true\n`,
  '.netrc':
    'default login any password s3cret-any\n# machine corp.test\nmachine corp.test\n  login ann password "s3cret go"\n',
  '.cargo/config.toml': `[registries.corp]\nindex = "sparse+${ORIGIN}/cargo/"\n[source.crates-io]\nreplace-with = "near"\n[source.near]\nregistry = "sparse+https://near.test/"\n`,
  '.cargo/credentials.toml': '[registry]\ntoken = "s3cret-public"\n[registries.corp]\ntoken = "s3cret-cargo"\n',
  '.m2/settings.xml': `<servers>${server('m', `s3cret&amp;\${env.REST}`)}${server('on', '{s3cret=}')}${server('off', 's3cret')}</servers>
    <mirror><id>m</id><mirrorOf>central</mirrorOf><url>${ORIGIN}/maven</url></mirror>
    ${profile('on', '<activation><activeByDefault>true</activeByDefault></activation>')}${profile('off')}`,
};
const env = { GOPROXY: `${ORIGIN}/go,direct`, REST: 'mvn', UV_INDEX_MY_CORP_PASSWORD: 's3cret-uv' };
const host = { npm: [], env, read: (name) => files[name] };
const registries = registriesOf(FAMILIES, host);
const access = (path, method = 'GET') => npmAccess(registries, method, new URL(path, ORIGIN));

const READS = [
  ['/g/-/packages/pypi/simple/my-lib/', basic('ann:s3cret@pip')],
  ['/g/-/packages/pypi/files/0a1b/my_lib-1.0-py3-none-any.whl.metadata', basic('ann:s3cret@pip')],
  ['/uv/simple/my-lib/', basic(':s3cret-uv')],
  ['/go/corp.test/!my!lib/@v/v1.0.0+incompatible.zip', basic('ann:s3cret go')],
  ['/go/sumdb/sum.golang.org/lookup/corp.test/lib@v1.0.0', basic('ann:s3cret go')],
  ['/maven/com/corp/lib/1.0-SNAPSHOT/lib-1.0-20260101.120000-1.jar.sha1', basic('ann:s3cret&mvn')],
  ['/maven/com/corp/lib/maven-metadata.xml', basic('ann:s3cret&mvn')],
  ['/cargo/my/-l/my-lib', 's3cret-cargo'],
  ['/api/v1/crates/my-lib/1.0.0/download', 's3cret-cargo'],
];

test.each(READS)('%s gets its own credential', (path, authorization) => {
  expect(access(path)).toEqual({ authorization });
});

test.each([
  '/api/security/apiKey',
  '/g/-/packages/pypi/simple/a/b/tokens',
  '/g/app/-/archive/main/app-1.0.tar.gz',
  '/g/app/-/raw/main/keys-1.0.0.crate',
  '/go/..%2fadmin/@v/list',
  '/maven/api/security/users.xml',
  '/cargo/api/v1/me/tokens',
  '/maven/a/-/a-1.0.0.tgz',
  '/on/com/lib/1/lib-1.jar',
  '/off/com/lib/1/lib-1.jar',
  'http://corp.test/cargo/config.json',
  'https://a.test/simple/my-lib/',
])('%s gets none', (path) => expect(access(path)).toBe('anonymous'));

test('no write gets one, and no sandbox without the runtime', () => {
  for (const [path] of READS)
    for (const method of ['PUT', 'POST', 'DELETE', 'PATCH']) expect(access(path, method)).toBeTypeOf('string');
  expect(registriesOf(['node'], host)).toEqual([]);
});

test('the settings inside name the sources, and hold no credential', () => {
  const inside = { certificates: '', caFile: '/ca', folder: '/s' };
  const all = resolveRuntimes(FAMILIES, '/nowhere').map((runtime) => runtime.settings(host, inside));
  const given = Object.assign({}, ...all.flatMap(({ env, files }) => [env, files]));
  expect(Object.values(given).join()).not.toContain('s3cret');
  expect(given.PIP_EXTRA_INDEX_URL).toBe('https://a.test/simple https://b.test/simple');
  expect(given['maven-settings.xml'].match(/https:[^<]+/g)).toEqual([`${ORIGIN}/maven`, `${ORIGIN}/on`]);
  expect(parse(given['cargo.toml'])).toMatchObject({
    registries: { corp: { index: `sparse+${ORIGIN}/cargo/` } },
    source: { 'crates-io': { 'replace-with': 'near' }, near: { registry: 'sparse+https://near.test/' } },
  });
});

test('.netrc gives each host its own password, whatever that is', () => {
  const password = fc.oneof(fc.string({ minLength: 1 }), fc.constantFrom('machine', 'default', 'login'));
  const property = fc.property(password, password, (first, second) => {
    const entry = (name, text) => `machine ${name} login ann password ${JSON.stringify(text)}\n`;
    const netrc = entry('a.test', first) + entry('B.test', second);
    const found = ['a.test', 'b.test', 'c.test'].map((name) => netrcLogin(netrc, name));
    expect(found).toEqual([basic(`ann:${first}`), basic(`ann:${second}`), undefined]);
  });
  fc.assert(property, { seed: 5 });
});
