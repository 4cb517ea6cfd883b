import { createServer, type IncomingMessage, type Server, type ServerResponse } from 'node:http';
import type { Duplex } from 'node:stream';
import { TLSSocket } from 'node:tls';
import { isDeepStrictEqual } from 'node:util';
import { splice } from '../channel/calls.ts';
import { toSandboxError } from '../shared/errors.ts';
import { printable } from '../shared/text.ts';
import { admit } from './admit.ts';
import { serverContext } from './authority.ts';
import { replyText } from './forward.ts';
import type { NetworkLog } from './log.ts';
import { hasCredential, type Registry } from './npm-access.ts';
import { relay } from './npm-relay.ts';
import type { Policy } from './policy.ts';
import { explainRefusal } from './refusal.ts';
import { type Destination, destinationOf, parseDestination } from './rules.ts';
import { connectUpstream, type Upstream } from './upstream.ts';

/** What is in force for one sandbox at one moment. */
export interface Terms {
  policy: Policy;
  hostEnv: NodeJS.ProcessEnv;
  /** Those that have a credential are served here, so that it can be added. */
  registries: Registry[];
}

class Rejection extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

function rejectionOf(error: unknown): Rejection {
  if (error instanceof Rejection) return error;
  const { message, hint } = toSandboxError(error);
  return new Rejection(502, `${message} ${hint}`);
}

/** Most clients show only the status line of a refused tunnel, so the reason goes there too. */
function refuseTunnel(client: Duplex, { status, message }: Rejection): void {
  const body = `${printable(message)}\n`;
  const head = [`HTTP/1.1 ${status} ${body.trim()}`, `Content-Length: ${Buffer.byteLength(body)}`, 'Connection: close'];
  client.end(`${head.join('\r\n')}\r\n\r\n${body}`).resume();
}

/** One sandbox's way out: an HTTP proxy that decides on each tunnel and each plain request. */
export class SandboxProxy {
  // Uploads and streams take as long as they take, and an idle connection costs only its place in the limit.
  private readonly server: Server = createServer({ requestTimeout: 0, keepAliveTimeout: 0 });
  /** For connections that speak to one server as if there were no proxy, that server. */
  private readonly origins = new WeakMap<Duplex, string>();

  constructor(
    private readonly branch: string | undefined,
    private readonly log: NetworkLog,
    private readonly terms: () => Terms,
  ) {
    this.server.on('request', (req, res) => {
      this.request(req, res).catch((error) => {
        const { status, message } = rejectionOf(error);
        res.statusMessage = message.replace(/[^ -~]/g, '?');
        replyText(res, status, message);
      });
    });
    this.server.on('connect', (req, client, head) => {
      client.on('error', () => {});
      this.tunnel(req, client, head).catch((error) => refuseTunnel(client, rejectionOf(error)));
    });
  }

  /** Serves a connection to the proxy's port. */
  accept(client: Duplex): void {
    if (!client.destroyed) this.server.emit('connection', client);
  }

  /** Serves a connection that was meant for a registry. */
  async acceptAs(registry: URL, client: Duplex): Promise<void> {
    const secureContext = registry.protocol === 'https:' ? await serverContext(registry.hostname) : undefined;
    if (client.destroyed) return;
    const plain = secureContext ? new TLSSocket(client, { isServer: true, secureContext }) : client;
    this.origins.set(plain, registry.origin);
    this.accept(plain);
  }

  private async decide(terms: Terms, destination: Destination | undefined, scheme: string): Promise<Upstream> {
    if (!destination) throw new Rejection(400, 'That is not a valid host and port.');
    // A name that does not resolve was allowed all the same: its query has left.
    const outcome = await admit(terms.policy, terms.hostEnv, destination, scheme).catch((error) => {
      this.log.add(destination, 'allowed');
      throw error;
    });
    this.log.add(destination, typeof outcome === 'string' ? outcome : 'allowed');
    if (typeof outcome === 'string') throw new Rejection(403, explainRefusal(this.branch, destination, outcome));
    return outcome;
  }

  private async request(req: IncomingMessage, res: ServerResponse): Promise<void> {
    const origin = this.origins.get(req.socket);
    const url = URL.parse(origin && req.url?.startsWith('/') ? origin + req.url : (req.url ?? ''));
    if (!url || !['http:', 'https:'].includes(url.protocol)) {
      throw new Rejection(400, "This is the sandbox's HTTP proxy. Send it a whole http:// URL, or CONNECT.");
    }
    const terms = this.terms();
    const upstream = await this.decide(terms, destinationOf(url), url.protocol);
    if (req.socket.destroyed) return;
    upstream.url = new URL(`${upstream.url.origin}${url.pathname}${url.search}`);
    await relay(req, res, upstream, terms.registries);
  }

  private async tunnel(req: IncomingMessage, client: Duplex, head: Buffer): Promise<void> {
    if (this.origins.has(client)) throw new Rejection(400, 'A registry is not a proxy.');
    const terms = this.terms();
    const destination = parseDestination(req.url ?? '');
    const upstream = await this.decide(terms, destination, 'https:');
    // Some clients tunnel plain HTTP too, so a registry is known by its host and port.
    const registry = terms.registries.find(
      (one) => hasCredential(one) && isDeepStrictEqual(destinationOf(one.url), destination),
    );
    const socket = registry ? undefined : await connectUpstream(upstream);
    client.write('HTTP/1.1 200 Connection established\r\n\r\n');
    if (head.length > 0) client.unshift(head);
    if (socket) splice(client, socket);
    else if (registry) await this.acceptAs(registry.url, client).catch(() => client.destroy());
  }
}
