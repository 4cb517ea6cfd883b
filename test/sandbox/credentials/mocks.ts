import { execFileSync } from 'node:child_process';
import { chmodSync, readFileSync, writeFileSync } from 'node:fs';
import { request } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';
import { createGateway } from '../../../lib/sandbox/credentials/gateway.ts';
import { PROVIDER_IDS } from '../../../lib/sandbox/credentials/providers.ts';
import { scratch, serve } from '../network/mocks.ts';

const VENDORS = ['anthropic.com', 'claude.com', 'openai.com', 'googleapis.com', 'us-east-1.amazonaws.com']
  .concat('services.ai.azure.com', 'corp.test')
  .map((domain) => `*.${domain}`)
  .concat('chatgpt.com', 'claude.ai');

function vendorCertificate() {
  const folder = scratch();
  chmodSync(folder, 0o755);
  const make = (name, ...more) => {
    const words = `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2 -subj /CN=${name}`;
    const args = [...words.split(' '), '-keyout', `${name}.key`, '-out', `${name}.pem`, ...more];
    execFileSync('openssl', args, { cwd: folder, stdio: 'ignore' });
  };
  make('ca');
  const names = `subjectAltName=${VENDORS.map((name) => `DNS:${name}`)}`;
  make('leaf', '-CA', 'ca.pem', '-CAkey', 'ca.key', '-addext', names, '-addext', 'basicConstraints=CA:FALSE');
  const [cert, key] = ['leaf.pem', 'leaf.key'].map((file) => readFileSync(join(folder, file)));
  return { ca: join(folder, 'ca.pem'), cert, key };
}

export const reply = (res, status, body) =>
  res.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));

/**
 * Every vendor at its real name: a proxy on loopback that answers each tunnel itself, so that nothing leaves the
 * machine. `env` sends a client to it, and `answer` may be replaced.
 */
export async function startVendors() {
  const { ca, ...tls } = vendorCertificate();
  const vendors = { seen: [], ca, env: {}, answer: (_call, res) => reply(res, 200, { ok: true }) };
  const secure = createTlsServer(tls, async (req, res) => {
    const { method, headers } = req;
    const call = { method, url: `https://${headers.host}${req.url}`, headers, body: await text(req).catch(() => '') };
    vendors.seen.push(call);
    vendors.answer(call, res);
  });
  const { server, port } = await serve((_req, res) => res.writeHead(405).end());
  server.on('connect', (_req, socket) => {
    socket.write('HTTP/1.1 200 OK\r\n\r\n');
    secure.emit('connection', socket);
  });
  const proxy = `http://127.0.0.1:${port}`;
  vendors.env = { HTTPS_PROXY: proxy, https_proxy: proxy, NO_PROXY: '', no_proxy: '', NODE_EXTRA_CA_CERTS: ca };
  return vendors;
}

/** A token endpoint and a model API that take each refresh token once, and only the newest access token. */
export function singleUseTokens() {
  const state = {
    generation: 1,
    expired: false,
    renewals: [],
    access: () => `made-up-access-token-${state.generation}`,
    refresh: () => `made-up-refresh-token-${state.generation}`,
    answer({ url, headers, body }, res) {
      if (!url.endsWith('/token')) {
        const good = !state.expired && headers.authorization === `Bearer ${state.access()}`;
        return reply(res, good ? 200 : 401, { ok: good });
      }
      const fields = body.startsWith('{') ? JSON.parse(body) : Object.fromEntries(new URLSearchParams(body));
      state.renewals.push({ url, ...fields });
      if (fields.refresh_token !== state.refresh()) return reply(res, 400, { error: 'invalid_grant' });
      state.generation++;
      state.expired = false;
      const tokens = { access_token: state.access(), refresh_token: state.refresh(), expires_in: 3600 };
      // Slow, so that every other caller arrives while the old token is spent and the new one is not yet saved.
      setTimeout(() => reply(res, 200, tokens), 150);
    },
  };
  return state;
}

/** A gateway for a host with an empty home, whose every outward connection ends at `vendors`. */
export async function startGateway(vendors, env = {}, settings = {}, providers = PROVIDER_IDS) {
  const home = scratch();
  const base = { HOME: home, PATH: `${home}:/bin`, AWS_EC2_METADATA_DISABLED: 'true', ...vendors.env };
  const holder = { envFor: () => ({ ...base, ...env }), settings, providers };
  const server = createGateway(holder);
  await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
  onTestFinished(() => void server.close().closeAllConnections());
  const open = (path, { method = 'POST', headers = {}, body = '{}' } = {}) =>
    new Promise((resolve, reject) => {
      const options = { host: '127.0.0.1', port: server.address().port, path, method, headers };
      request(options, resolve)
        .on('error', reject)
        .end(method === 'GET' ? undefined : body);
    });
  return {
    server,
    home,
    open,
    async call(path, options) {
      const response = await open(path, options);
      return { status: response.statusCode, headers: response.headers, body: await text(response) };
    },
    /** Stands in for a cloud's CLI, which would ask a remote service. It logs its arguments in `<name>.log`. */
    program(name, script) {
      writeFileSync(join(home, name), `#!/bin/sh\necho "$@" >> ${name}.log\n${script}\n`, { mode: 0o755 });
      return () =>
        readFileSync(join(home, `${name}.log`), 'utf8')
          .trim()
          .split('\n');
    },
  };
}
