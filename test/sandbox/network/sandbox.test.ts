// Every name goes to a mock company proxy on loopback, so nothing is looked up or leaves this machine.
import { appendFileSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { ensureNodeImage, grepTree, mainEngines, oneEngine, until, useWorld } from '../../support/index.ts';
import { startRegistry } from '../../support/npm-registry.ts';
import { companyProxy, privateCertificate, serve } from './mocks.ts';

const TOKEN = 'made-up-npm-token';
const corp = privateCertificate();
const hello = (_req, res) => res.end('hello');
const [company, site, service] = await Promise.all([companyProxy(), serve(hello, corp), serve(hello)]);
const [open, scoped, local] = await Promise.all([undefined, TOKEN, TOKEN].map((token) => startRegistry(corp, token)));
open.add('left-pad', { 'index.js': 'module.exports = 1' });
scoped.add('@corp/widget', { 'index.js': 'module.exports = 2' });
local.add('@local/gadget', { 'index.js': 'module.exports = 4' });
const REGISTRIES = [
  `https://open.corp.test:${open.port}/`,
  `https://npm.corp.test:${scoped.port}/`,
  `https://localhost:${local.port}/`,
];

/** A user behind the company proxy, with the sandbox `box`. */
function office(engine, settings = {}) {
  const world = useWorld(engine, { runtimes: [], network: { host_ports: [service.port] }, ...settings });
  const sandbox = (...args) => world.ai(['sandbox', ...args]);
  const inside = (script, branch = 'box') => sandbox('exec', branch, '--', 'sh', '-c', script);
  beforeAll(async () => {
    await ensureNodeImage(engine);
    await world.repo({ 'package.json': '{"name":"@corp/app","version":"1.0.0"}' });
    // The image is built, with this machine's own network settings, before they are replaced.
    await world.ok('ai', ['sandbox', 'create', 'box']);
    await world.ok('ai', ['sandbox', 'stop', 'box']);
    for (const name of Object.keys(world.env).filter((name) => /_proxy$|^npm_config_registry$/i.test(name)))
      delete world.env[name];
    const NODE_EXTRA_CA_CERTS = world.write(join(world.home, 'corp.pem'), corp.cert);
    Object.assign(world.env, {
      HTTP_PROXY: company.url,
      HTTPS_PROXY: company.url,
      NODE_EXTRA_CA_CERTS,
      NPM_TOKEN: TOKEN,
    });
    const lines = ['', '@corp:', '@local:'].map((scope, n) => `${scope}registry=${REGISTRIES[n]}`);
    const tokens = REGISTRIES.slice(1).map((url) => `${url.replace('https:', '')}:_authToken=\${NPM_TOKEN}`);
    world.write(join(world.home, '.npmrc'), [...lines, ...tokens].join('\r\n'));
    await world.ok('ai', ['sandbox', 'start', 'box']);
  });
  return { world, sandbox, inside };
}

const docs = `docs.corp.test:${site.port}`;

mainEngines('the network', (engine) => {
  const { world, sandbox, inside } = office(engine);

  test('has no route, and only the named service of the host', async () => {
    expect((await inside('tail -n +2 /proc/net/route')).output).toBe('');
    expect((await inside(`curl -sS localhost:${service.port}`)).output).toBe('hello');
    // A short plain response also shows that the channel delivers a server's last writes intact.
    expect((await inside(`curl -sS --noproxy '' localhost:${service.port}`)).output).toBe('hello');
    expect((await inside(`curl -sS 127.0.0.1:${site.port}`)).exitCode).toBe(7);
  });

  test('a blocked host works at once after the command in its refusal, through the company proxy and CA', async () => {
    company.seen.length = 0;
    const { output } = await inside(`curl -sv https://${docs}`);
    expect(company.seen).toEqual([]);
    expect((await sandbox('net', 'box')).stdout).toMatch(new RegExp(`${docs} +blocked +1 `));
    await world.ok('sh', ['-c', /on the host: (ai sandbox .*)/.exec(output)[1]]);
    expect((await inside(`curl -sS https://${docs}`)).output).toBe('hello');
    expect(company.seen).toEqual([`CONNECT ${docs}`]);
  });

  test("npm installs from the user's registries, with their own URLs, and cannot see the token or publish", async () => {
    const sum = "require('left-pad') + require('@corp/widget') + require('@local/gadget')";
    const install = await inside(`npm install --no-audit left-pad @corp/widget @local/gadget && node -p "${sum}"`);
    expect(install.output).toMatch(/^7$/m);
    const lock = JSON.parse(
      readFileSync(join((await sandbox('path', 'box')).stdout.trim(), 'package-lock.json'), 'utf8'),
    );
    const origins = Object.values(lock.packages).flatMap(({ resolved }) =>
      resolved ? `${new URL(resolved).origin}/` : [],
    );
    expect(origins.sort()).toEqual(REGISTRIES.toSorted());

    expect((await inside(`curl -sS -XPUT ${REGISTRIES[1]}@corp%2fapp`)).output).toContain('Publish from the host');
    expect(scoped.requests.filter((line) => !line.startsWith('GET '))).toEqual([]);
    const { output } = await inside('cat /proc/[0-9]*/environ ~/.npmrc');
    expect(output).toContain(REGISTRIES[1]);
    expect(output).not.toMatch(new RegExp(`${TOKEN}|p%40ss`));
    expect(await grepTree(world, ['-lE', `${TOKEN}|p%40ss`, world.state])).toBe('');
  });
});

oneEngine(
  '`net`',
  (engine) => {
    const { world, sandbox, inside } = office(engine, { runtimes: ['node'] });
    const report = async (branch = 'box') => JSON.parse((await sandbox('net', branch, '--json')).stdout);
    const added = async () => (await report()).added.map(({ entry }) => entry);
    const fetchDocs = async (branch?) => (await inside(`curl -s https://${docs}`, branch)).stdout;

    test('offers what was blocked, and allows only what is chosen', async () => {
      await inside('curl -s http://one.test http://two.test:8080 http://three.test');
      expect(await sandbox('net', 'box', 'allow')).toMatchObject({
        exitCode: 2,
        stderr: expect.stringContaining('one.test two.test:8080'),
      });
      const terminal = await world.terminal();
      await terminal.type('ai sandbox net box allow');
      await terminal.waitFor('three.test');
      await terminal.sendKeys('Down', 'Space', 'Enter');
      await terminal.waitFor('Allowed two.test:8080 for');
      expect(await added()).toEqual(['two.test:8080']);
      await sandbox('net', 'box', 'allow', '--yes');
      expect(await added()).toEqual(['two.test:8080', 'one.test', 'three.test']);
    });

    test('adds all of the hosts or none', async () => {
      const before = await added();
      expect((await sandbox('net', 'box', 'allow', 'four.test', '*')).stderr).toContain('BAD_HOST');
      expect((await sandbox('net', 'box', 'revoke', 'one.test', 'never.test')).stderr).toContain('HOST_NOT_GRANTED');
      expect(await added()).toEqual(before);
    });

    test("an addition holds for the repository's later sandboxes, no other's, and until it is revoked", async () => {
      await sandbox('net', 'box', 'allow', `HTTPS://${docs}/page`);
      await sandbox('create', 'later');
      expect(await fetchDocs('later')).toBe('hello');
      const cwd = await world.repo();
      await world.ok('ai', ['sandbox', 'create', 'box'], { cwd });
      expect((await world.ai(['sandbox', 'exec', 'box', '--', 'curl', `http://${docs}`], { cwd })).stdout).toContain(
        'Blocked',
      );
      await sandbox('net', 'later', 'revoke', docs);
      expect(await fetchDocs()).toBe('');
    });

    test('the proxy, its tokens and its log outlive a killed broker', async () => {
      const script = `sleep 1 && curl -sS --retry 5 --retry-all-errors ${REGISTRIES[1]}@corp%2fwidget`;
      const child = world.spawnAi(['sandbox', 'exec', 'box', '--', 'sh', '-c', `echo up; (${script}) > out 2>&1`]);
      await new Promise((up) => child.stdout.once('data', up));
      const worktree = (await sandbox('path', 'box')).stdout.trim();
      process.kill(JSON.parse(readFileSync(join(world.state, 'broker.json'), 'utf8')).pid, 'SIGKILL');
      child.kill('SIGSTOP');
      await until(() => readFileSync(join(worktree, 'out'), 'utf8').includes('dist-tags'));
      child.kill('SIGKILL');
      expect((await report()).blocked.map(({ entry }) => entry)).toContain('one.test');
    });

    test('every way of ending a connection frees its place, and past the limit the proxy says so', async () => {
      await sandbox('net', 'box', 'allow', '*.corp.test:*');
      const urls = [`https://${docs}`, `http://a.corp.test:${service.port}`, 'https://no.test', ...REGISTRIES].join(
        ' ',
      );
      // Kept alive, closed by the server, and with a handshake that the client gives up.
      await inside(`for flag in -s -HConnection:close --pinnedpubkey\\ sha256//AAAA; do curl -s $flag ${urls}; done`);
      const script = `
        const ask = () => new Promise((done) => net.connect(new URL(process.env.HTTP_PROXY).port, '127.0.0.1')
          .on('data', (data) => done(String(data))).write('GET / HTTP/1.1\\r\\nHost: a\\r\\n\\r\\n'));
        Promise.all(Array.from({ length: 513 }, ask)).then((replies) => (console.log(replies.filter((reply) => reply.includes(' 503 ')).join()), process.exit()));`;
      // A place is free once the broker has heard of the close, which may be after curl has ended.
      const refusals = async () => (await sandbox('exec', 'box', '--', 'node', '-e', script)).stdout;
      await until(async () => (await refusals()).match(/503 A sandbox can hold 512/g)?.length === 1);
      await until(async () => (await inside('curl -s http://five.test')).stdout.includes('Blocked'));
    });

    test('npm installs from a registry with a token in its path, which stays on the host', async () => {
      const token = 'madeUp0Path1Token2xyz';
      const registry = await startRegistry(corp, undefined, `/${token}/team/`);
      registry.add('@path/thing', { 'index.js': 'module.exports = 8' });
      const url = `https://path.corp.test:${registry.port}/${token}/team/`;
      appendFileSync(join(world.home, '.npmrc'), `\n@path:registry=${url}\n`);
      await world.ok('ai', ['sandbox', 'create', 'path']);
      const { output } = await inside(
        `npm install --no-audit @path/thing && node -p "require('@path/thing')" && cat package-lock.json
        url=$(npm config get @path:registry); curl -si --compressed "$url"@path%2fthing; curl -s "$url"-/npm/v1/tokens; env`,
        'path',
      );
      expect(output).toMatch(/^8$.*"tarball":"[^"]*\/\*+\/team\//ms);
      expect(output).not.toMatch(new RegExp(`${token}|"resolved"`));
      expect(registry.requests.at(-1)).toMatch(/^GET \/\*+\/team\/-\/npm/);
      expect(await grepTree(world, ['-l', token, world.state])).toBe('');
    });

    test.each([
      ['none', 'no network', ''],
      ['full', 'hello', 'hello'],
    ])('in mode %s, an unlisted host gives "%s"', async (mode, fromSite, fromService) => {
      world.configure({ network: { mode } });
      await world.ok('ai', ['sandbox', 'create', mode]);
      expect((await inside(`curl -sS http://any.test:${service.port}`, mode)).output).toContain(fromSite);
      expect((await inside(`curl -s localhost:${service.port}`, mode)).stdout).toBe(fromService);
      expect((await inside('tail -n +2 /proc/net/route', mode)).stdout !== '').toBe(mode === 'full');
    });
  },
  ['bubblewrap'],
);
