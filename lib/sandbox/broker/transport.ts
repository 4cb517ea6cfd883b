import { createServer } from 'node:net';
import { basename, join } from 'node:path';
import type { Duplex } from 'node:stream';
import { backendOf } from '../backends/index.ts';
import type { Engine } from '../backends/types.ts';
import { listenUnix } from '../channel/unix-socket.ts';
import { type BaseRecord, foldersOf, instanceOf } from '../records/record.ts';
import { onceReady } from '../remote/plan.ts';
import { INSIDE, plainNodeArgv } from '../shared/layout.ts';

const RECONNECT_MS = 100;

/** How byte streams to a sandbox's worker come about. */
export interface Transport {
  /** Asks for a connection, where the worker does not dial by itself. */
  dial(): void;
  close(): void;
}

export async function openTransport(
  record: BaseRecord,
  engineNow: () => Engine,
  onConnection: (stream: Duplex) => void,
): Promise<Transport> {
  if (record.engine.channel === 'exec') {
    const relay = plainNodeArgv(INSIDE.worker, 'relay');
    const dial = (): void => {
      const engine = engineNow();
      const stream = backendOf(engine).dial?.(engine, instanceOf(record), engine.remote ? onceReady(relay) : relay);
      if (stream) onConnection(stream);
    };
    return { dial, close: () => {} };
  }
  let nextTurn = 0;
  // A session is costly, so one that reconnects without end is mostly turned away. A real worker tries again.
  const server = createServer((connection) => {
    if (performance.now() < nextTurn) return void connection.destroy();
    nextTurn = performance.now() + RECONNECT_MS;
    onConnection(connection);
  });
  server.maxConnections = 2;
  await listenUnix(server, join(foldersOf(record).control, basename(INSIDE.channelSocket)));
  return { dial: () => {}, close: () => server.close() };
}
