import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { afterAll, beforeEach, expect, test, vi } from 'vitest';
import { authority } from '../../../lib/sandbox/network/authority.ts';
import { MAX_LOG_ENTRIES, NetworkLog, readLog } from '../../../lib/sandbox/network/log.ts';
import { SandboxProxy } from '../../../lib/sandbox/network/proxy.ts';
import { parseRule } from '../../../lib/sandbox/network/rules.ts';
import { companyProxy, privateCertificate, scratch, serve } from './mocks.ts';

const folder = scratch();
vi.stubEnv('AGENT_INFRA_HOME', folder);
const corp = privateCertificate();
const echo = (req, res) =>
  res.setHeader('set-cookie', 'session').end(`${req.url} ${req.headers.host} ${req.headers.authorization}`);
const [company, plain, secure] = await Promise.all([companyProxy(), serve(echo), serve(echo, corp)]);
// Every name goes to the mock company proxy, so nothing is looked up or leaves this machine.
const hostEnv = {
  HOME: folder,
  PREFIX: folder,
  HTTP_PROXY: company.url,
  HTTPS_PROXY: company.url,
  NODE_EXTRA_CA_CERTS: corp.file,
};

let terms: object;
const log = new NetworkLog(join(folder, 'log.json'));
const proxy = new SandboxProxy("fix/it's", log, () => terms);
const door = createServer({ allowHalfOpen: true }, (client) => proxy.accept(client));
await once(door.listen(0, '127.0.0.1'), 'listening');
afterAll(() => void door.close());

beforeEach(() => {
  const policy = { mode: 'allowlist', allow: [parseRule('*.corp.test:*')], allowPrivate: [], ownAddresses: [] };
  terms = { policy, hostEnv, registries: [] };
  company.seen.length = 0;
});

function curl(...args: string[]): Promise<string> {
  const flags = ['-q', '-sS', '--proxy', `127.0.0.1:${door.address().port}`];
  const env = { PATH: process.env.PATH };
  return new Promise((done) => execFile('curl', [...flags, ...args], { env }, (_, out, err) => done(out + err)));
}
const raw = (request: string) => text(connect(door.address().port, '127.0.0.1').end(request));

test('tunnels TLS untouched, and passes plain requests with the Host that was checked', async () => {
  expect(await curl('--cacert', corp.file, `https://a.corp.test:${secure.port}/x`)).toContain('/x a.corp.test');
  expect(await curl('-H', 'Host: other.test', `http://A.corp.test.:${plain.port}/y`)).toContain('/y a.corp.test:');
  expect(company.seen).toEqual([`CONNECT a.corp.test:${secure.port}`, `GET http://a.corp.test:${plain.port}/y`]);
});

test('a refusal gives the command, in the status line too, and goes no further', async () => {
  const command = `ai sandbox net 'fix/it'\\''s' allow docs.example.test`;
  expect(await curl('http://docs.example.test/')).toContain(command);
  const [status] = (await raw('CONNECT docs.example.test:22 HTTP/1.1\r\n\r\n')).split('\r\n');
  expect(status).toMatch(/^HTTP\/1.1 403 /);
  expect(status).toContain(`${command}:22`);
  expect(company.seen).toEqual([]);
});

test('each request on one connection is judged by itself', async () => {
  const output = await curl(`http://a.corp.test:${plain.port}/first`, 'http://other.test/second');
  expect(output).toMatch(/^\/first .*Blocked other.test/);
});

test.each([
  ['CONNECT a.corp.test HTTP/1.1', 400],
  ['CONNECT a.corp.test:99999 HTTP/1.1', 400],
  ['CONNECT a.corp.test:443@b.test:443 HTTP/1.1', 400],
  ['not http', 400],
  [`GET http://a.corp.test/${'a'.repeat(20_000)} HTTP/1.1`, 431],
])('refuses bad request %#', async (line, status) => {
  expect(await raw(`${line}\r\nHost: a\r\n\r\n`)).toMatch(`HTTP/1.1 ${status} `);
  expect(company.seen).toEqual([]);
});

test("says why the host's own proxy failed", async () => {
  terms.hostEnv = { ...hostEnv, HTTPS_PROXY: `127.0.0.1:${company.port}` };
  expect(await raw('CONNECT a.corp.test:443 HTTP/1.1\r\n\r\n')).toMatch(/^HTTP\/1.1 502 .*answered 407.*HTTPS_PROXY/);
});

test.each(['https', 'http'])(
  'adds the credential of an %s registry to reads, and keeps its cookies',
  async (scheme) => {
    const url = new URL(`${scheme}://npm.corp.test:${(scheme === 'https' ? secure : plain).port}/`);
    terms.registries = [{ url, authorization: 'Bearer made-up' }];
    writeFileSync(join(folder, 'ours.pem'), (await authority()).certificate);
    const ask = (...args) => curl('--proxytunnel', '--cacert', join(folder, 'ours.pem'), ...args);
    const output = await ask('-i', '-H', 'Host: evil.test', `${url}left-pad`);
    expect(output).toContain(`/left-pad ${url.host} Bearer made-up`);
    expect(output).not.toMatch(/cookie/i);
    expect(await ask(`${url}-/npm/v1/tokens`)).toContain('undefined');
    expect(await ask('-XPUT', `${url}left-pad`)).toContain('Publish from the host');
    expect(await ask(`${url}left-pad?_method=DELETE`)).toContain('Publish from the host');
    expect(await ask('-XPUT', '-H', 'Authorization: own', `${url}left-pad`)).toContain(`${url.host} own`);
  },
);

test('the log is bounded, outlives the broker, and a flood of refusals hides nothing that got out', () => {
  const path = join(folder, 'flood.json');
  const first = new NetworkLog(path);
  for (const verdict of ['not-listed', 'allowed', 'allowed']) first.add({ host: 'out.test', port: 443 }, verdict);
  first.save();
  const second = new NetworkLog(path);
  for (let n = 0; n < 2 * MAX_LOG_ENTRIES; n++) second.add({ host: `${n}.test`, port: 443 }, 'not-listed');
  second.save();
  expect(readLog(path)).toHaveLength(MAX_LOG_ENTRIES + 1);
  expect(readLog(path)[0]).toMatchObject({ host: 'out.test', verdict: 'allowed', count: 2 });
});
