// Runs inside a test's sandbox, and takes the worker's place on the channel: `stand-in-worker.cjs <mode> <ms>`.
import { randomBytes } from 'node:crypto';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer, type ServerHttp2Stream } from 'node:http2';
import { connect, type Socket } from 'node:net';
import type { Writable } from 'node:stream';
import { encodeFrame, encodeJson } from '../../lib/sandbox/channel/frames.ts';
import { ACCEPT_PATH } from '../../lib/sandbox/channel/settings.ts';
import { INSIDE } from '../../lib/sandbox/shared/layout.ts';

const json = (value: unknown): Buffer => encodeFrame(0, encodeJson(value));
const header = (length: number): Buffer => encodeFrame(0, Buffer.alloc(length)).subarray(0, 5);
let acts = 0;

/** Speaks real HTTP/2, and does as it likes with each stream that the broker offers or calls on. */
const speaking =
  (offered: (stream: ServerHttp2Stream) => unknown, called = offered) =>
  (socket: Socket) =>
    createServer({ maxSessionMemory: 200 })
      .on('session', (session) => session.on('error', () => {}))
      .on('stream', (stream: ServerHttp2Stream, headers) => {
        acts++;
        stream.on('error', () => {}).resume();
        if (!stream.closed) (headers[':path'] === ACCEPT_PATH ? offered : called)(stream);
      })
      .emit('connection', socket);

const sending = (bytes: () => Buffer) => (stream: ServerHttp2Stream) => {
  stream.respond();
  stream.end(bytes());
};

function pour(sink: Writable, bytes: () => Buffer): void {
  do acts++;
  while (sink.writable && sink.write(bytes()) && acts % 100 > 0);
  if (sink.writableNeedDrain) sink.once('drain', () => setImmediate(pour, sink, bytes));
  else if (sink.writable) setImmediate(pour, sink, bytes);
}

const MALFORMED = [
  Buffer.from([255, 255, 255, 255, 0]),
  encodeFrame(0, Buffer.from('{"result":')),
  encodeFrame(0, Buffer.from(`{"service":${'['.repeat(50_000)}${']'.repeat(50_000)}}`)),
  json({ service: 'connection', params: null }),
  json({ service: '__proto__', result: { count: 1, units: { '': null } } }),
  json({ error: { code: '\x1b[2J', message: '\x1b]0;title\x07', hint: {} } }),
];

const MODES: Record<string, (socket: Socket) => unknown> = {
  noise: (socket) => pour(socket.resume(), () => randomBytes(65_536)),
  reconnects: (socket) => {
    acts++;
    socket.end(Buffer.from([0, 0, 0, 4, 0, 0, 0, 0, 0])).resume();
  },
  malformed: speaking(sending(() => MALFORMED[acts % MALFORMED.length] as Buffer)),
  calls: speaking(
    sending(() => json({ service: 'git.changed' })),
    sending(() => json({ result: null })),
  ),
  // Takes every stream, and starts on each a message that it never finishes.
  hoards: speaking((stream) => {
    stream.respond();
    stream.write(Buffer.concat([header(128 * 1024), Buffer.alloc(128 * 1024 - 1)]));
  }),
  endless: speaking((stream) => {
    stream.respond();
    stream.write(json({ service: 'git.changed', result: 0 }));
    const chunk = Buffer.alloc(65_536);
    pour(stream, () => chunk);
  }),
  silent: speaking(() => {}),
  // Raw HTTP/2. Each byte of a message comes with 64 KB of frames of an unknown type, in the same read buffer.
  pads: (socket) => {
    const frame = (type: number, flags: number, id: number, data: Buffer): Buffer => {
      const head = Buffer.from([0, data.length >> 8, data.length & 255, type, flags, 0, 0, 0, id]);
      return Buffer.concat([head, data]);
    };
    const padding = frame(99, 0, 0, Buffer.alloc(16_000));
    const padded = Buffer.concat([frame(0, 0, 1, Buffer.from(' ')), padding, padding, padding, padding]);
    socket.resume().write(frame(4, 0, 0, Buffer.alloc(0)));
    setTimeout(() => {
      socket.write(
        Buffer.concat([
          frame(4, 1, 0, Buffer.alloc(0)),
          frame(1, 4, 1, Buffer.from([0x88])),
          frame(0, 0, 1, header(100_000)),
        ]),
      );
      pour(socket, () => padded);
    }, 200);
  },
};

const [mode = '', duration] = process.argv.slice(2);
const worker = readdirSync('/proc')
  .filter((pid) => /^\d+$/.test(pid))
  .flatMap((pid) => {
    try {
      const parent = /\(ai-worker\) \S (\d+)/.exec(readFileSync(`/proc/${pid}/stat`, 'utf8'))?.[1];
      return parent ? [{ pid: Number(pid), parent: Number(parent) }] : [];
    } catch {
      return [];
    }
  })[0];
if (!worker || process.cwd() !== INSIDE.workspace) throw new Error('This runs only inside a sandbox.');

function dial(): void {
  const socket = connect(INSIDE.channelSocket, () => MODES[mode]?.(socket));
  socket.on('error', () => {}).on('close', () => setImmediate(dial));
}

// The parent would start another worker.
process.kill(worker.parent, 'SIGSTOP');
process.kill(worker.pid, 'SIGKILL');
dial();
const report = () => writeFileSync(`${INSIDE.shareBranch}/${mode}`, String(acts));
setInterval(report, 100);
const leave = () => {
  report();
  process.kill(worker.parent, 'SIGCONT');
  process.exit();
};
process.on('SIGUSR2', leave).on('uncaughtException', () => {});
process.title = 'stand-in';
setTimeout(leave, Number(duration));
