import type { LookupAddress } from 'node:dns';
import {
  Agent,
  type ClientRequestArgs,
  type IncomingHttpHeaders,
  type IncomingMessage,
  type OutgoingHttpHeaders,
  request,
  type ServerResponse,
} from 'node:http';
import type { Socket } from 'node:net';
import { pipeline, Readable } from 'node:stream';
import { codeOf, type SandboxError } from '../shared/errors.ts';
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

export interface Forwarding extends Upstream {
  /** Changes to the request's headers, in lower case; `undefined` removes one. */
  headers?: OutgoingHttpHeaders;
  /** Sent instead of the request's body, where the caller has read that. */
  body?: string | Buffer;
  /** Sees the response first. It may change its headers, or answer by itself and return true. */
  onResponse?(response: IncomingMessage): boolean | undefined | Promise<boolean | undefined>;
  /** Answers when there is no response. The default is a 502 in plain text. */
  onFailure?(error: SandboxError): void;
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

const HOP_BY_HOP = /^(connection|keep-alive|proxy-.*|te|trailer|transfer-encoding|upgrade|expect)$/;

/** The headers that are meant for the other end, not for this connection. */
export function endToEnd(headers: IncomingHttpHeaders): IncomingHttpHeaders {
  return Object.fromEntries(Object.entries(headers).filter(([name]) => !HOP_BY_HOP.test(name)));
}

/** The request's body, with the headers that frame it. Unframed, a body would be read as a second request. */
function bodyOf(req: IncomingMessage, given?: string | Buffer): [UpstreamRequest['body'], OutgoingHttpHeaders] {
  if (given !== undefined) return [given, { 'content-length': Buffer.byteLength(given) }];
  if (req.headers['transfer-encoding']) return [req, { 'transfer-encoding': 'chunked', 'content-length': undefined }];
  const length = req.headers['content-length'];
  return [Number(length) > 0 ? req : undefined, { 'content-length': length }];
}

export function replyText(res: ServerResponse, status: number, text: string): void {
  res.writeHead(status, { 'content-type': 'text/plain; charset=utf-8' }).end(`${text}\n`);
}

/** Passes a request on and streams its response back, each chunk as it comes. It never rejects. */
export async function forward(req: IncomingMessage, res: ServerResponse, options: Forwarding): Promise<void> {
  // Its answer is the request itself, with whatever the host added to it.
  if (req.method === 'TRACE') return replyText(res, 405, 'TRACE is not passed on.');
  const gone = new AbortController();
  res.once('close', () => res.writableFinished || gone.abort());
  try {
    const [body, framing] = bodyOf(req, options.body);
    const headers = { ...endToEnd(req.headers), ...options.headers, ...framing };
    const response = await requestUpstream({ ...options, method: req.method, headers, body, signal: gone.signal });
    if (await options.onResponse?.(response)) return;
    res.writeHead(response.statusCode ?? 502, endToEnd(response.headers));
    // The headers of a stream may come long before its first event.
    if (response.readableLength === 0) res.flushHeaders();
    await new Promise((done) => pipeline(response, res, done));
  } catch (error) {
    gone.abort();
    const failure = explain(error, options.url.host);
    if (res.headersSent) res.destroy();
    else if (options.onFailure) options.onFailure(failure);
    else replyText(res, 502, `${failure.message} ${failure.hint}`);
  }
}
