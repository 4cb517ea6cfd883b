import { createServer, type Http2Session, type ServerHttp2Stream } from 'node:http2';
import { Duplex } from 'node:stream';
import { Peer, type Services, serve } from '../channel/calls.ts';
import { lostChannel } from '../channel/frames.ts';
import { ACCEPT_PATH, SESSION_OPTIONS, SESSION_WINDOW_BYTES } from '../channel/settings.ts';

/** Long enough for a killed broker to come back. */
const PATIENCE_MS = 20_000;

/**
 * Node's HTTP/2 stops reading while one of its writes is pending, so two ends that both send more than a socket holds
 * wait for each other for ever. Here a write is done at once; flow control bounds what queues up.
 */
function neverBlocking(connection: Duplex): Duplex {
  const wrapped = new Duplex({
    read: () => connection.resume(),
    write(chunk, _encoding, done) {
      connection.write(chunk);
      done();
    },
    destroy(error, done) {
      connection.destroy();
      done(error);
    },
  });
  connection.on('data', (chunk) => wrapped.push(chunk) || connection.pause());
  for (const event of ['end', 'error', 'close']) connection.on(event, () => wrapped.destroy());
  return wrapped;
}

/** The worker's end of the channel, which outlives each connection to a broker. */
class BrokerChannel {
  session: Http2Session | undefined;
  #offered = new Set<ServerHttp2Stream>();
  #waiting = new Set<(stream: ServerHttp2Stream) => void>();

  /** Serves one connection, and returns when it closes. */
  serve(connection: Duplex, services: Services): Promise<void> {
    this.session?.destroy();
    const server = createServer(SESSION_OPTIONS);
    server.on('stream', (stream: ServerHttp2Stream, headers) => {
      stream.on('error', () => {});
      if (headers[':path'] === ACCEPT_PATH) this.#offer(stream);
      else if (!stream.closed) {
        stream.respond();
        void serve(stream, services);
      }
    });
    return new Promise((resolve) => {
      server.on('session', (session) => {
        this.session = session.on('error', () => {}).on('close', resolve);
        session.setLocalWindowSize(SESSION_WINDOW_BYTES);
      });
      server.emit('connection', neverBlocking(connection));
    });
  }

  /** A stream on which the broker expects a call. */
  async connect(): Promise<Duplex> {
    const stream = await new Promise<ServerHttp2Stream>((resolve, reject) => {
      const take = (offered: ServerHttp2Stream): void => {
        clearTimeout(timer);
        resolve(offered);
      };
      const timer = setTimeout(() => this.#waiting.delete(take) && reject(lostChannel()), PATIENCE_MS);
      this.#waiting.add(take);
      this.#match();
    });
    stream.respond();
    return stream;
  }

  #offer(stream: ServerHttp2Stream): void {
    this.#offered.add(stream);
    this.#match();
  }

  #match(): void {
    for (const stream of this.#offered) {
      const [take] = this.#waiting;
      const usable = !stream.closed && !stream.destroyed;
      if (usable && !take) return;
      this.#offered.delete(stream);
      if (usable && take && this.#waiting.delete(take)) take(stream);
    }
  }
}

export const channel = new BrokerChannel();
export const broker: Peer = Peer.over(() => channel.connect());
