import type { Duplex } from 'node:stream';
import { SandboxError, toSandboxError } from '../shared/errors.ts';
import { decodeJson, encodeFrame, encodeJson, noAnswer, RESTART_HINT, readFrame } from './frames.ts';

// Client to broker, broker to worker and worker to broker all call in the same way: a stream of its own that carries
// one JSON request, one JSON reply, and then any raw bytes.

const MAX_MESSAGE_BYTES = 16 * 1024 * 1024;
const REQUEST_TIMEOUT_MS = 30_000;

/** A service returns this to keep the stream after its reply. */
export class Streamed {
  constructor(
    readonly use: (stream: Duplex) => unknown,
    readonly result?: unknown,
  ) {}
}

/** Answers with a JSON value or a `Streamed`. A service that a sandbox can call must check its parameters. */
export type Service = (params: never) => unknown;
export type Services = Record<string, Service>;

export interface Opened<T> {
  result: T;
  stream: Duplex;
}

export interface CallOptions {
  /** How long the reply may take. */
  timeoutMs?: number;
}

/** Something that answers calls. What comes back from a sandbox is whatever it chose to send. */
export class Peer {
  constructor(
    /** Calls a service that keeps the stream. The caller destroys it. */
    readonly open: <T = unknown>(service: string, params: unknown, options?: CallOptions) => Promise<Opened<T>>,
  ) {}

  /** A peer that is reached by opening a new stream for each call. */
  static over(connect: () => Promise<Duplex>): Peer {
    return new Peer(async (service, params, options) => request(await connect(), { service, params }, options));
  }

  async call<T = unknown>(service: string, params: unknown = {}, options: CallOptions = {}): Promise<T> {
    const { result, stream } = await this.open<T>(service, params, options);
    stream.destroy();
    return result;
  }
}

/** The error that the other end reported. */
export function errorFrom(reported: unknown): SandboxError {
  const { code, message, hint } = reported as Record<string, unknown>;
  return new SandboxError(String(code).slice(0, 64), String(message).slice(0, 8192), String(hint).slice(0, 1024));
}

async function request<T>(stream: Duplex, message: object, { timeoutMs }: CallOptions = {}): Promise<Opened<T>> {
  stream.on('error', () => {});
  let late = false;
  const expire = (): void => {
    late = true;
    stream.destroy();
  };
  const timer = timeoutMs === undefined ? undefined : setTimeout(expire, timeoutMs);
  try {
    stream.write(encodeFrame(0, encodeJson(message)));
    const { result, error } = decodeJson((await readFrame(stream, MAX_MESSAGE_BYTES)).data);
    if (!error) return { result: result as T, stream };
    throw errorFrom(error);
  } catch (error) {
    stream.destroy();
    throw late ? noAnswer(timeoutMs) : error;
  } finally {
    clearTimeout(timer);
  }
}

/** The service of that name. Throws UNKNOWN_SERVICE. */
export function serviceNamed(services: Services, name: unknown): (params: unknown) => unknown {
  if (typeof name === 'string' && Object.hasOwn(services, name)) return services[name] as (params: unknown) => unknown;
  throw new SandboxError('UNKNOWN_SERVICE', `There is no service ${JSON.stringify(name)}.`, RESTART_HINT);
}

/** Answers the one call that a stream carries. */
export async function serve(stream: Duplex, services: Services, maxBytes: number = MAX_MESSAGE_BYTES): Promise<void> {
  stream.on('error', () => {});
  const finish = (reply: object): void => {
    if (stream.writable) stream.end(encodeFrame(0, encodeJson(reply))).resume();
  };
  const silent = setTimeout(() => stream.destroy(), REQUEST_TIMEOUT_MS).unref();
  let answer: unknown;
  try {
    const { service, params } = decodeJson((await readFrame(stream, maxBytes)).data);
    clearTimeout(silent);
    answer = await serviceNamed(services, service)(params);
    if (!(answer instanceof Streamed)) return finish({ result: answer });
  } catch (error) {
    const { code, message, hint } = toSandboxError(error);
    clearTimeout(silent);
    finish({ error: { code, message, hint } });
    return;
  }
  try {
    stream.write(encodeFrame(0, encodeJson({ result: answer.result })));
    await answer.use(stream);
  } catch {
    stream.destroy();
  }
}

/** Joins two streams both ways. Each direction ends by itself, and a broken stream takes the other with it. */
export function splice(one: Duplex, other: Duplex): void {
  for (const [from, to] of [
    [one, other],
    [other, one],
  ] as const) {
    const follow = (): void => {
      // What was read from a stream that ended properly must still be delivered.
      if (!from.readableEnded || to.writableFinished) to.destroy();
      else to.once('finish', () => to.destroy());
    };
    from.on('error', () => {}).pipe(to);
    if (from.destroyed) follow();
    else from.once('close', follow);
  }
}
