import { createServer, type IncomingMessage, type Server, type ServerResponse } from 'node:http';
import { pipeline } from 'node:stream/promises';
import type { ModelCall } from '../activity/traffic.ts';
import { endToEnd } from '../network/forward.ts';
import { requestUpstream } from '../network/upstream.ts';
import { SandboxError } from '../shared/errors.ts';
import { mask, masking, spellings } from '../shared/redact.ts';
import { type Holder, makeAccess } from './access.ts';
import type { Authorized } from './apis/api.ts';
import { parseRequest, requireModelCall } from './request.ts';

/** For all of a sandbox's calls at one time. Bodies are held, to sign them and to send them again with a new key. */
const MAX_BODY_BYTES = 256 * 1024 * 1024;
/** What holding a chunk costs however short it is, so that a body sent byte by byte meets the limit too. */
const CHUNK_OVERHEAD_BYTES = 256;
/** Local servers take words such as "ollama" for a key, and a model's answer may well use the word. */
const MIN_SECRET_LENGTH = { answer: 16, error: 6 };

const STATUSES: Record<string, [number, string]> = {
  NEEDS_CREDENTIALS: [401, 'authentication_error'],
  KEY_COMMAND_FAILED: [401, 'authentication_error'],
  BAD_KEY: [401, 'authentication_error'],
  BAD_BASE_URL: [400, 'invalid_request_error'],
  CLOUD_SETTING: [400, 'invalid_request_error'],
  GATEWAY_REFUSED: [403, 'permission_error'],
  REQUEST_TOO_LARGE: [413, 'request_too_large'],
};

/** Answers in a shape that every vendor's client shows to its user. */
function fail(res: ServerResponse, error: unknown): void {
  if (res.headersSent) return void res.destroy();
  // The text of an error that is not ours may quote a key.
  const known = error instanceof SandboxError ? error : undefined;
  const text = known ? `${known.message} ${known.hint}` : 'The gateway failed. Check the credentials on the host.';
  const [status, type] = STATUSES[known?.code ?? ''] ?? [502, 'api_error'];
  const message = `agent-infra: ${text}`;
  res.writeHead(status, { 'content-type': 'application/json', 'x-should-retry': String(status >= 500) });
  res.end(JSON.stringify({ type: 'error', message, error: { type, code: known?.code, message } }));
}

/** Streams a reply back, each chunk as it comes, without the secrets. */
async function relay(
  response: IncomingMessage,
  res: ServerResponse,
  { url, secrets }: Authorized,
  watched?: ModelCall,
): Promise<void> {
  const status = response.statusCode ?? 502;
  const encoded = (response.headers['content-encoding'] ?? 'identity') !== 'identity';
  if (encoded || (status >= 300 && status < 400)) {
    response.destroy();
    const what = encoded ? 'a compressed reply, which the gateway did not ask for' : 'a redirect, which no key follows';
    const hint = "On the host, set the base URL to the API's own address.";
    throw new SandboxError('UPSTREAM_REPLY', `${url.host} sent ${what}.`, hint);
  }
  const shortest = MIN_SECRET_LENGTH[status >= 400 ? 'error' : 'answer'];
  const hidden = spellings(secrets.filter((secret) => secret.length >= shortest));
  for (const [name, value] of Object.entries(endToEnd(response.headers))) {
    if (name === 'content-length') res.setHeader(name, String(value));
    else if (name !== 'set-cookie') res.setHeader(name, mask(String(value), hidden));
  }
  res.writeHead(status);
  // The headers of a stream may come long before its first event.
  if (response.readableLength === 0) res.flushHeaders();
  await pipeline(response, masking(hidden, watched?.reply), res);
}

/** The server behind one sandbox's base URLs. It adds the host's credential to model calls, and to nothing else. */
export function createGateway(holder: Holder): Server {
  const accessTo = makeAccess(holder);
  let heldBytes = 0;

  async function readBody(req: IncomingMessage, hold: (bytes: number) => void): Promise<Buffer> {
    const chunks: Buffer[] = [];
    for await (const chunk of req.iterator({ destroyOnReturn: false })) {
      hold(Math.max(chunk.length, CHUNK_OVERHEAD_BYTES));
      if (heldBytes > MAX_BODY_BYTES) {
        const message = `This sandbox's requests in progress are over ${MAX_BODY_BYTES / 2 ** 20} MiB.`;
        throw new SandboxError('REQUEST_TOO_LARGE', message, 'Send less at a time.');
      }
      chunks.push(chunk);
    }
    return Buffer.concat(chunks);
  }

  async function serve(req: IncomingMessage, res: ServerResponse, hold: (bytes: number) => void): Promise<void> {
    const gone = new AbortController();
    res.once('close', () => res.writableFinished || gone.abort());
    const { provider, call: head } = parseRequest(holder.providers, req);
    const access = accessTo(provider);
    requireModelCall(access.calls, head);
    const call = { ...head, body: await readBody(req, hold) };
    const watched = call.method === 'POST' && !res.closed ? holder.onCall?.(call.body) : undefined;
    if (watched) res.once('close', watched.end);
    const send = ({ url, headers: added }: Authorized): Promise<IncomingMessage> => {
      const { method, body } = call;
      const headers = { ...call.headers, ...added, 'accept-encoding': 'identity', 'content-length': body.length };
      return requestUpstream({ hostEnv: access.hostEnv, url, method, headers, body, signal: gone.signal });
    };
    let authorized = await access.authorize(call);
    let response = await send(authorized);
    // AWS answers an expired session with 403, and the others with 401.
    if (response.statusCode === 401 || (response.statusCode === 403 && provider === 'bedrock')) {
      const renewed = await access.authorize(call, authorized).catch((error) => {
        response.destroy();
        throw error;
      });
      if (String(renewed.secrets) !== String(authorized.secrets)) {
        response.destroy();
        authorized = renewed;
        response = await send(renewed);
      }
    }
    await relay(response, res, authorized, watched);
  }

  // An idle connection is left to the client to close, so that none is closed just as it is used.
  return createServer({ keepAliveTimeout: 0 }, async (req, res) => {
    let own = 0;
    const hold = (bytes: number): void => {
      own += bytes;
      heldBytes += bytes;
    };
    await serve(req, res, hold).catch((error) => fail(res, error));
    heldBytes -= own;
    req.resume();
  });
}
