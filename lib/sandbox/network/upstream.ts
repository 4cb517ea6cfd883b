import type { LookupAddress } from 'node:dns';
import { Agent, type ClientRequestArgs, type IncomingMessage, type OutgoingHttpHeaders, request } from 'node:http';
import type { Socket } from 'node:net';
import { Readable } from 'node:stream';
import { codeOf } from '../shared/errors.ts';
import { bareHost } from './address.ts';
import { companyProxyFor, portOf } from './company-proxy.ts';
import { dial, dialProxy, explain, proxyRefusal, type Route, startTls, trustOf, trustVariables } from './dial.ts';

/** Somewhere that the host's side connects to, with the proxy and the authorities that `hostEnv` names. */
export interface Upstream {
  hostEnv: NodeJS.ProcessEnv;
  /** An http: or https: URL. Build it so that a sandbox's path cannot change its host. */
  url: URL;
  /** The only addresses to connect to, where a policy has checked them. Unused behind a proxy. */
  addresses?: LookupAddress[];
}

export interface UpstreamRequest extends Upstream {
  method?: string;
  /** A header whose value is `undefined` is left out. */
  headers?: OutgoingHttpHeaders;
  body?: string | Buffer | Readable;
  signal?: AbortSignal;
}

type Pooled = ClientRequestArgs & { pool: string; open(): Promise<Socket> };

/** Keeps connections alive, apart for each way of reaching a host. */
const agent = Object.assign(new Agent({ keepAlive: true, timeout: 30_000, maxFreeSockets: 32 }), {
  getName: (options: Pooled): string => options.pool,
  createConnection(options: Pooled, done: (error: unknown, socket?: Socket) => void): void {
    options.open().then((socket) => done(null, socket), done);
  },
});

function routeTo({ hostEnv, url, addresses }: Upstream): Route {
  return { proxy: companyProxyFor(hostEnv, url), addresses, trust: () => trustOf(hostEnv) };
}

/** Opens a connection to the URL's host and port. It speaks TLS only where `tls` asks for that. */
export async function connectUpstream(upstream: Upstream, { tls = false }: { tls?: boolean } = {}): Promise<Socket> {
  try {
    const route = routeTo(upstream);
    const socket = await dial(upstream.url, route);
    return tls ? await startTls(socket, bareHost(upstream.url.hostname), route) : socket;
  } catch (error) {
    throw explain(error, upstream.url.host);
  }
}

function send(options: UpstreamRequest): Promise<IncomingMessage> {
  const { hostEnv, url, method = 'GET', body, signal } = options;
  const route = routeTo(options);
  const tls = url.protocol === 'https:';
  // Proxies often refuse a tunnel to port 80, so they get plain requests as they are.
  const relay = tls ? undefined : route.proxy;
  const headers = Object.entries({ ...options.headers, host: url.host, ...relay?.headers });
  const pooled: Pooled = {
    agent,
    method,
    signal,
    host: bareHost(url.hostname),
    port: portOf(url),
    path: `${relay ? url.origin : ''}${url.pathname}${url.search}`,
    headers: Object.fromEntries(headers.filter(([, value]) => value !== undefined)),
    pool: JSON.stringify([
      url.origin,
      route.proxy,
      route.addresses,
      trustVariables(hostEnv).map((name) => hostEnv[name]),
    ]),
    open: () => (relay ? dialProxy(relay, route) : connectUpstream(options, { tls })),
  };
  return new Promise((resolve, reject) => {
    let answered = false;
    const outgoing = request(pooled, (response) => {
      answered = true;
      // Squid's own error pages quote the request, with the proxy's login in it.
      if (!relay || (response.statusCode !== 407 && !response.headers['x-squid-error'])) return resolve(response);
      response.resume();
      reject(proxyRefusal(relay, url.host, response.statusCode));
    });
    outgoing.on('error', (error) => {
      // The server may have closed an idle connection just as it was taken.
      const stale = !answered && outgoing.reusedSocket && codeOf(error) === 'ECONNRESET';
      if (stale && ['GET', 'HEAD'].includes(method) && !(body instanceof Readable)) resolve(send(options));
      else reject(error);
    });
    outgoing.on('close', () => reject(new Error('the connection closed with no response')));
    if (body instanceof Readable) body.on('error', (error) => outgoing.destroy(error)).pipe(outgoing);
    else outgoing.end(body);
  });
}

/** Makes a request, and gives the response once its headers are in. Read or destroy it. Redirects are not followed. */
export async function requestUpstream(options: UpstreamRequest): Promise<IncomingMessage> {
  try {
    return await send(options);
  } catch (error) {
    throw explain(error, options.url.host);
  }
}
