import type { LookupAddress } from 'node:dns';
import { once } from 'node:events';
import { type IncomingMessage, request } from 'node:http';
import { connect, isIP, type LookupFunction, type Socket } from 'node:net';
import { connect as connectTls, createSecureContext, type SecureContext } from 'node:tls';
import { hostCertificates } from '../host/certificates.ts';
import { codeOf, SandboxError } from '../shared/errors.ts';
import { bareHost } from './address.ts';
import { type CompanyProxy, portOf } from './company-proxy.ts';

/** How to reach a host. */
export interface Route {
  trust(): SecureContext;
  proxy?: CompanyProxy;
  /** The only addresses to try. Without them the name is looked up. */
  addresses?: LookupAddress[];
}

const CONNECT_TIMEOUT_MS = 30_000;
const contexts = new Map<string, SecureContext>();

/** The authorities that an environment trusts. Parsing them takes tens of milliseconds, so it is done once. */
export function trustOf(hostEnv: NodeJS.ProcessEnv): SecureContext {
  const ca = hostCertificates(hostEnv);
  const context = contexts.get(ca) ?? createSecureContext({ ca });
  contexts.set(ca, context);
  return context;
}

/** The variables that decide what an environment trusts. */
export function trustVariables(hostEnv: NodeJS.ProcessEnv): string[] {
  return Object.keys(hostEnv).filter(
    (name) => hostEnv[name] && /_CA_|SSL_CERT_FILE|_CAINFO|^npm_config_ca(file)?$/i.test(name),
  );
}

/** Waits for a step of opening a connection, and closes the socket if the step fails or takes too long. */
async function settle<T>(socket: Socket, step: Promise<T>): Promise<T> {
  const late = Object.assign(new Error(`no answer in ${CONNECT_TIMEOUT_MS / 1000} s`), { code: 'ETIMEDOUT' });
  const timer = setTimeout(() => socket.destroy(late), CONNECT_TIMEOUT_MS);
  // An error between two steps, when nobody listens, must not end the process.
  socket.on('error', () => {});
  try {
    return await step;
  } catch (error) {
    socket.destroy();
    throw error;
  } finally {
    clearTimeout(timer);
  }
}

async function dialTcp(host: string, port: number, addresses?: LookupAddress[]): Promise<Socket> {
  const lookup: LookupFunction | undefined =
    addresses && ((_name, _options, done) => setImmediate(done, null, addresses));
  const socket = connect({ host, port, lookup, autoSelectFamily: true, noDelay: true, keepAlive: true });
  await settle(socket, once(socket, 'connect'));
  return socket;
}

export async function startTls(plain: Socket, host: string, route: Route): Promise<Socket> {
  const servername = isIP(host) ? undefined : host;
  const socket = connectTls({ socket: plain, host, servername, secureContext: route.trust() });
  await settle(socket, once(socket, 'secureConnect'));
  return socket;
}

export async function dialProxy(proxy: CompanyProxy, route: Route): Promise<Socket> {
  try {
    const socket = await dialTcp(proxy.host, proxy.port);
    return proxy.secure ? await startTls(socket, proxy.host, route) : socket;
  } catch (error) {
    throw explain(error, `the proxy ${proxy.host}:${proxy.port}`);
  }
}

export function proxyRefusal(proxy: CompanyProxy, target: string, status?: number): SandboxError {
  const message = `The host's proxy ${proxy.host}:${proxy.port} answered ${status} for ${target}.`;
  return status === 407
    ? new SandboxError(
        'PROXY_LOGIN',
        message,
        'Put your login in HTTPS_PROXY and HTTP_PROXY: http://user:password@host:port.',
      )
    : new SandboxError('PROXY_REFUSED', message, 'Ask whoever runs that proxy, or add the host to NO_PROXY.');
}

/** Opens a byte stream to a URL's host and port, through the route's proxy where it has one. */
export async function dial(url: URL, route: Route): Promise<Socket> {
  const { proxy } = route;
  if (!proxy) return dialTcp(bareHost(url.hostname), portOf(url), route.addresses);
  const socket = await dialProxy(proxy, route);
  const path = `${url.hostname}:${portOf(url)}`;
  const headers = { host: path, ...proxy.headers };
  const asking = request({ method: 'CONNECT', path, headers, createConnection: () => socket }).end();
  const [{ statusCode = 0 }, , head] = (await settle(socket, once(asking, 'connect'))) as [
    IncomingMessage,
    Socket,
    Buffer,
  ];
  if (statusCode < 200 || statusCode > 299) {
    socket.destroy();
    throw proxyRefusal(proxy, path, statusCode);
  }
  if (head.length > 0) socket.unshift(head);
  return socket;
}

/** Gives a failure to reach a host its cause and next step. */
export function explain(error: unknown, target: string): SandboxError {
  if (error instanceof SandboxError) return error;
  const code = codeOf(error) ?? '';
  const message = `Could not reach ${target}: ${(error as Error).message || code}.`;
  if (/CERT|SIGNATURE|ISSUER/.test(code)) {
    const hint =
      'If a private authority signed its certificate, name that PEM file in NODE_EXTRA_CA_CERTS on the host.';
    return new SandboxError('UPSTREAM_UNTRUSTED', message, hint);
  }
  return new SandboxError('UPSTREAM_UNREACHABLE', message, "Check the host's network, HTTPS_PROXY and NO_PROXY.");
}
