import type { IncomingMessage, ServerResponse } from 'node:http';
import { npmAccess, type Registry } from './npm-access.ts';
import { forward, replyText, type Upstream } from './upstream.ts';

const OVERRIDES = ['x-http-method-override', 'x-http-method', 'x-method-override', 'x-original-url', 'x-rewrite-url'];
const READ_ONLY = "The user's credential stays on the host, and serves only to install. Publish from the host.";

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
  return forward(req, res, {
    ...upstream,
    headers: { ...Object.fromEntries(OVERRIDES.map((name) => [name, undefined])), ...access },
    onResponse({ headers }) {
      // A session would do all that the credential does.
      delete headers['set-cookie'];
      delete headers.authorization;
      return false;
    },
  });
}
