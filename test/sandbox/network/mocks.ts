import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { createServer, request } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import { connect } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll } from 'vitest';
import { makeCertificate } from '../../support/certificate.ts';

const cleanups = [];
afterAll(() => {
  for (const cleanup of cleanups.splice(0)) cleanup();
});

export function scratch() {
  const folder = mkdtempSync(join(tmpdir(), 'ai-net-'));
  cleanups.push(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

export function privateCertificate() {
  return makeCertificate(scratch());
}

/** Serves on loopback, and counts connections. */
export async function serve(handler, tls?) {
  const server = tls ? createTlsServer(tls, handler) : createServer(handler);
  const sockets = [];
  server.on('connection', (socket) => sockets.push(socket.on('error', () => {})));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  cleanups.push(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  return { server, sockets, port: server.address().port };
}

/** A company's proxy, which wants a login, and for which every name is this machine's loopback. */
export async function companyProxy(tls?) {
  const seen = [];
  const admitted = (req) => req.headers['proxy-authorization'] === `Basic ${btoa('ann:p@ss word')}`;
  const { server, port } = await serve((req, res) => {
    if (!admitted(req)) return res.writeHead(407).end();
    seen.push(`${req.method} ${req.url}`);
    const { port, pathname: path } = new URL(req.url);
    const options = { host: '127.0.0.1', port, path, method: req.method, headers: req.headers };
    req.pipe(request(options, (response) => response.pipe(res.writeHead(response.statusCode, response.headers))));
  }, tls);
  server.on('connect', (req, client) => {
    if (!admitted(req)) return client.end('HTTP/1.1 407 Login\r\n\r\n');
    seen.push(`CONNECT ${req.url}`);
    const target = connect(Number(req.url.split(':').pop()), '127.0.0.1', () => {
      client.write('HTTP/1.1 200 OK\r\n\r\n');
      client.pipe(target).pipe(client);
    });
    target.on('error', () => client.end('HTTP/1.1 503 Down\r\n\r\n'));
    client.on('error', () => {}).on('close', () => target.destroy());
  });
  return { seen, port, url: `${tls ? 'https' : 'http'}://ann:p%40ss%20word@127.0.0.1:${port}` };
}
