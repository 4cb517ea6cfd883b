import type { IncomingMessage, ServerResponse } from 'node:http';
import { pipeline } from 'node:stream/promises';
import { starsFor } from '../../runtimes/path-token.ts';
import { mask, masking } from '../shared/redact.ts';
import { endToEnd, forward, replyText } from './forward.ts';
import { npmAccess, type Registry } from './npm-access.ts';
import type { Upstream } from './upstream.ts';

const OVERRIDES = ['x-http-method-override', 'x-http-method', 'x-method-override', 'x-original-url', 'x-rewrite-url'];
/** With these a token would come back compressed or in pieces, and so unmasked. */
const SPLITTERS = ['accept-encoding', 'range'];
const READ_ONLY = "The user's credential stays on the host, and serves only to install. Publish from the host.";

/** Metadata names each tarball by a URL that has the token in it. */
async function passMasked(response: IncomingMessage, res: ServerResponse, token: string): Promise<void> {
  if ((response.headers['content-encoding'] ?? 'identity') !== 'identity') {
    response.destroy();
    return replyText(res, 502, 'The registry sent a compressed reply, which the proxy did not ask for.');
  }
  const headers = Object.entries(endToEnd(response.headers)).map(([name, value]) => [
    name,
    mask(String(value), [token]),
  ]);
  res.writeHead(response.statusCode ?? 502, Object.fromEntries(headers));
  await pipeline(response, masking([token]), res);
}

/** Passes a request on, with the user's credential where it only reads from one of the user's registries. */
export async function relay(
  req: IncomingMessage,
  res: ServerResponse,
  upstream: Upstream,
  registries: Registry[],
): Promise<void> {
  const access = npmAccess(registries, req.method ?? '', upstream.url);
  if (access === 'read-only' && !req.headers.authorization) return replyText(res, 403, READ_ONLY);
  if (typeof access === 'string') return forward(req, res, upstream);
  // Some servers let a header or a parameter turn a read into a write.
  if (upstream.url.searchParams.has('_method')) return replyText(res, 403, READ_ONLY);
  const { authorization, token } = access;
  const url = new URL(upstream.url);
  if (token) url.pathname = url.pathname.replace(`/${starsFor(token)}/`, `/${token}/`);
  const removed = [...OVERRIDES, ...(token ? SPLITTERS : [])];
  return forward(req, res, {
    ...upstream,
    url,
    headers: { ...Object.fromEntries(removed.map((name) => [name, undefined])), authorization },
    async onResponse(response) {
      const { headers } = response;
      // A session would do all that the credential does.
      delete headers['set-cookie'];
      delete headers.authorization;
      if (token) await passMasked(response, res, token);
      return Boolean(token);
    },
  });
}
