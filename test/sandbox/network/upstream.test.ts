import { once } from 'node:events';
import { request } from 'node:http';
import { text } from 'node:stream/consumers';
import { describe, expect, test } from 'vitest';
import { companyProxyFor } from '../../../lib/sandbox/network/company-proxy.ts';
import { forward } from '../../../lib/sandbox/network/forward.ts';
import { requestUpstream } from '../../../lib/sandbox/network/upstream.ts';
import { companyProxy, privateCertificate, scratch, serve } from './mocks.ts';

const authority = privateCertificate();
/** Keeps this machine's own npm settings out. */
const bare = { HOME: scratch(), PREFIX: scratch() };
const trusting = { NODE_EXTRA_CA_CERTS: authority.file };
const echo = async (req, res) => res.end(JSON.stringify({ url: req.url, headers: req.headers, body: await text(req) }));
const get = async (hostEnv, url, more = {}) =>
  JSON.parse(await text(await requestUpstream({ hostEnv: { ...bare, ...hostEnv }, url: new URL(url), ...more })));

describe('requestUpstream', () => {
  test('trusts a private authority only for the environment that names it, and reuses the connection', async () => {
    const { port, sockets } = await serve(echo, authority);
    await get(trusting, `https://127.0.0.1:${port}/`);
    await new Promise(setImmediate);
    expect((await get(trusting, `https://127.0.0.1:${port}/a?b`)).url).toBe('/a?b');
    expect(sockets).toHaveLength(1);
    await expect(get({}, `https://127.0.0.1:${port}/`)).rejects.toMatchObject({ code: 'UPSTREAM_UNTRUSTED' });
  });

  test('connects to the given address, and still checks the name on the certificate', async () => {
    const { port } = await serve(echo, authority);
    const addresses = [{ address: '127.0.0.1', family: 4 }];
    expect((await get(trusting, `https://a.corp.test:${port}`, { addresses })).headers.host).toBe(
      `a.corp.test:${port}`,
    );
    await expect(get(trusting, `https://b.test:${port}`, { addresses })).rejects.toThrow(/altnames/);
  });

  test.each([undefined, authority])('goes through a proxy with a login, which the server never sees', async (tls) => {
    const [proxy, secure, plain] = await Promise.all([companyProxy(tls), serve(echo, authority), serve(echo)]);
    const hostEnv = { ...trusting, HTTPS_PROXY: proxy.url, http_proxy: proxy.url };
    const { headers } = await get(hostEnv, `https://a.corp.test:${secure.port}/`);
    await get(hostEnv, `http://a.corp.test:${plain.port}/x`);
    expect(headers).not.toHaveProperty('proxy-authorization');
    expect(proxy.seen).toEqual([`CONNECT a.corp.test:${secure.port}`, `GET http://a.corp.test:${plain.port}/x`]);
  });

  test.each(['http', 'https'])('explains a refused login for %s, without the password', async (scheme) => {
    const hostEnv = { ALL_PROXY: `ann:wrong@127.0.0.1:${(await companyProxy()).port}` };
    const error = await get(hostEnv, `${scheme}://a.corp.test/`).catch((error) => error);
    expect(error.code).toBe('PROXY_LOGIN');
    expect(error.message).not.toContain('wrong');
  });
});

test.each([
  ['corp.test', 'https://a.corp.test', false],
  [' .CORP.test , other', 'https://corp.test.', false],
  ['*.corp.test', 'https://a.corp.test', false],
  ['corp.test', 'https://notcorp.test', true],
  ['corp.test:8443', 'https://corp.test', true],
  ['corp.test:443', 'https://corp.test', false],
  ['203.0.113.0/24', 'https://203.0.113.9', false],
  ['203.0.113.0/99', 'https://203.0.113.9', true],
  ['2001:db8::1', 'https://[2001:db8::1]', false],
  ['*', 'https://corp.test', false],
  ['', 'https://localhost:8443', false],
])('with NO_PROXY=%s, %s is proxied: %s', (NO_PROXY, url, proxied) => {
  expect(Boolean(companyProxyFor({ ...bare, HTTPS_PROXY: 'proxy.test:3128', NO_PROXY }, new URL(url)))).toBe(proxied);
});

describe('forward', () => {
  const front = (port, headers = {}) =>
    serve((req, res) => forward(req, res, { hostEnv: bare, url: new URL(`http://127.0.0.1:${port}/to`), headers }));

  test.each(['POST', 'GET'])('changes headers, and frames the chunked body of a %s', async (method) => {
    const { port } = await front((await serve(echo)).port, { authorization: 'real', cookie: undefined });
    const headers = { authorization: 'placeholder', cookie: 'a', 'x-kept': '1', 'transfer-encoding': 'chunked' };
    const [response] = await once(request({ host: '127.0.0.1', port, method, headers }).end('hello'), 'response');
    const seen = JSON.parse(await text(response));
    expect(seen).toMatchObject({ url: '/to', body: 'hello', headers: { authorization: 'real', 'x-kept': '1' } });
    expect(seen.headers).not.toHaveProperty('cookie');
  });

  test.each([
    ['TRACE', 200, {}, 405],
    ['GET', 503, { 'x-squid-error': 'ERR_DNS_FAIL 0' }, 502],
  ])("keeps back a proxy's echo of its login to a %s", async (method, status, headers, expected) => {
    const proxy = await serve((req, res) => res.writeHead(status, headers).end(JSON.stringify(req.headers)));
    const hostEnv = { http_proxy: `http://ann:made-up@127.0.0.1:${proxy.port}` };
    const { port } = await serve((req, res) => forward(req, res, { hostEnv, url: new URL('http://a.corp.test/') }));
    const [response] = await once(request({ host: '127.0.0.1', port, method }).end(), 'response');
    expect(await text(response)).not.toContain(btoa('ann:made-up'));
    expect(response.statusCode).toBe(expected);
  });

  test('streams, and hangs up when the client does', async () => {
    let closed: Promise<unknown> | undefined;
    const endless = await serve((_req, res) => {
      closed = once(res, 'close');
      res.write('first');
    });
    const { port } = await front(endless.port);
    const [response] = await once(request({ host: '127.0.0.1', port }).end(), 'response');
    expect(String((await once(response, 'data'))[0])).toBe('first');
    response.destroy();
    await closed;
  });

  test('answers 502 with the cause when the server hangs up', async () => {
    const { port } = await front((await serve((req) => req.destroy())).port);
    const response = await fetch(`http://127.0.0.1:${port}`);
    expect([response.status, await response.text()]).toEqual([502, expect.stringContaining('Could not reach')]);
  });
});
