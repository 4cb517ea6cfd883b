import type { IncomingHttpHeaders, IncomingMessage, OutgoingHttpHeaders, ServerResponse } from 'node:http';
import { pipeline } from 'node:stream';
import type { SandboxError } from '../shared/errors.ts';
import { explain } from './dial.ts';
import { requestUpstream, type Upstream, type UpstreamRequest } from './upstream.ts';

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
