import { type ClientHttp2Session, connect } from 'node:http2';
import type { Socket } from 'node:net';
import type { Duplex } from 'node:stream';
import { type Services, serve } from '../channel/calls.ts';
import { lostChannel } from '../channel/frames.ts';
import { ACCEPT_PATH, CALL_PATH, SESSION_OPTIONS, SESSION_WINDOW_BYTES } from '../channel/settings.ts';
import { guardMemory } from './memory-guard.ts';

const OFFERED_STREAMS = 8;
/** With the size of a request, this bounds what one sandbox can make the broker hold. More calls wait inside. */
const MAX_CALLS = 640;
const MAX_REQUEST_BYTES = 128 * 1024;
const GREETING_MS = 10_000;
const LISTEN_MS = 5000;
/** The first brings a ping. */
const MAX_SILENCES = 4;

/**
 * Node's HTTP/2 frees a batch of writes that ends in an empty one before it has sent the rest, and then sends whatever
 * the heap holds. An HTTP server ends a short response with just such a batch.
 */
function withoutEmptyWrites(stream: Duplex): Duplex {
  const writev = stream._writev?.bind(stream);
  stream._writev = (writes, done) => {
    const filled = writes.filter(({ chunk }) => chunk.length > 0);
    if (filled.length > 0) writev?.(filled, done);
    else done();
  };
  return stream;
}

/** One connection to a worker, which the agent may have replaced with anything. */
export class WorkerSession {
  readonly #session: ClientHttp2Session;
  #offered = 0;
  #serving = 0;
  #relayedBytes = 0;

  constructor(
    private readonly connection: Duplex,
    private readonly services: () => Services,
    events: { ready(): void; closed(): void },
  ) {
    connection.on('error', () => {}).on('end', () => this.close());
    this.#session = connect('http://sandbox', { ...SESSION_OPTIONS, createConnection: () => connection as Socket });
    this.#session.on('error', () => this.close()).on('goaway', () => this.close());
    if (!('bytesRead' in connection))
      connection.on('data', (chunk: Buffer) => {
        this.#relayedBytes += chunk.length;
      });
    const unguard = guardMemory(this);
    let over = false;
    // The session's own event waits for its last write, and no other worker is let in until this one has gone.
    const end = (): void => {
      if (over) return;
      over = true;
      unguard();
      this.close();
      events.closed();
    };
    for (const part of [this.#session, connection]) part.once('close', end);
    this.#session.once('remoteSettings', () => {
      this.#session.setLocalWindowSize(SESSION_WINDOW_BYTES);
      this.#offer();
      events.ready();
    });
  }

  get bytesRead(): number {
    return (this.connection as Partial<Socket>).bytesRead ?? this.#relayedBytes;
  }

  get #open(): boolean {
    return !this.#session.closed && !this.#session.destroyed;
  }

  request(path: string = CALL_PATH): Duplex {
    if (!this.#open) throw lostChannel();
    return withoutEmptyWrites(this.#session.request({ ':method': 'POST', ':path': path })).on('error', () => {});
  }

  /** Makes room for another worker where this one never gets as far as a greeting. A real one connects again. */
  closeUnlessGreeted(): void {
    const timer = setTimeout(() => this.close(), GREETING_MS).unref();
    this.#session.once('remoteSettings', () => clearTimeout(timer));
    this.connection.once('close', () => clearTimeout(timer));
  }

  /** A connection that a sleeping laptop or a changed network has broken may never say so. */
  closeWhenSilent(): void {
    let [heard, silences] = [-1, 0];
    const timer = setInterval(() => {
      silences = this.bytesRead === heard ? silences + 1 : 0;
      heard = this.bytesRead;
      if (silences > MAX_SILENCES) this.close();
      else if (silences === 1 && this.#open) this.#session.ping(() => {});
    }, LISTEN_MS).unref();
    this.#session.once('close', () => clearInterval(timer));
  }

  close(): void {
    // First the connection, so that the worker sees the broker go, and not each client.
    this.connection.destroy();
    this.#session.destroy();
  }

  #offer(): void {
    while (this.#open && this.#offered < OFFERED_STREAMS && this.#offered + this.#serving < MAX_CALLS) {
      const stream = this.request(ACCEPT_PATH);
      let taken = false;
      this.#offered++;
      stream.once('response', () => {
        taken = true;
        this.#offered--;
        this.#serving++;
        void serve(stream, this.services(), MAX_REQUEST_BYTES);
        this.#offer();
      });
      stream.once('close', () => {
        // A real worker never refuses an offer, and offering again would spin.
        if (!taken) return this.close();
        this.#serving--;
        this.#offer();
      });
    }
  }
}
