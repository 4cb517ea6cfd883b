import type { Duplex, Readable } from 'node:stream';
import { badChannel, decodeJson, encodeFrame, encodeJson, type Frame, FrameParser } from './frames.ts';

export const FRAME = { stdin: 0, stdout: 1, stderr: 2, message: 3, ack: 4 } as const;

const WINDOW_BYTES = 2 * 1024 * 1024;
const MAX_FRAME_BYTES = 256 * 1024;
/** What a frame costs to hold besides its bytes, so that tiny frames cannot evade the window. */
const FRAME_COST = 256;

export interface ProcessRequest {
  argv: string[];
  cwd?: string;
  env?: Record<string, string>;
  /** Leaves out the variables of the settings' `[env]`. */
  bare?: boolean;
  /** Runs the command on a terminal of this size. */
  terminal?: TerminalSize;
  timeoutMs?: number;
}

export interface TerminalSize {
  rows: number;
  columns: number;
}

export interface ProcessExit {
  /** 128 plus the signal's number where a signal ended it. */
  exitCode: number;
  signal: string | null;
  timedOut: boolean;
}

export type ProcessMessage =
  | { kind: 'eof' }
  | { kind: 'signal'; signal: NodeJS.Signals }
  | ({ kind: 'resize' } & TerminalSize)
  | ({ kind: 'exit'; gitChanged: boolean } & ProcessExit);

interface Receiver {
  /** Calls `consumed` once the bytes have left its hands. */
  data(type: number, bytes: Buffer, consumed: () => void): void;
  message(message: ProcessMessage): void;
  /** The stream has closed, or has broken the protocol. */
  detached(error?: unknown): void;
}

/**
 * One end of a command's input, output and signals. A frame is held until the other end has consumed it. That gives
 * back-pressure without ever pausing the stream, so a signal passes unread input; and it lets the two ends carry on,
 * byte for byte, over a new stream when the broker is killed.
 */
export class ProcessLink {
  /** How many frames have arrived, over every stream so far. */
  received = 0;
  #consumed = 0;
  #unconsumedBytes = 0;
  #ackDue = false;
  #held: Buffer[] = [];
  #heldBytes = 0;
  #released = 0;
  #paused = new Set<Readable>();
  #stream: Duplex | undefined;

  constructor(private readonly receiver: Receiver) {}

  get congested(): boolean {
    return this.#heldBytes > WINDOW_BYTES;
  }

  /** Carries on over this stream, whose other end has received `peerReceived` frames. */
  attach(stream: Duplex, peerReceived: number): void {
    const previous = this.#stream;
    this.#stream = stream;
    previous?.destroy();
    const parser = new FrameParser(MAX_FRAME_BYTES);
    const detach = (error?: unknown): void => {
      stream.destroy();
      if (this.#stream !== stream) return;
      this.#stream = undefined;
      this.receiver.detached(error);
    };
    stream.on('end', () => detach()).on('close', () => detach());
    stream.on('data', (chunk: Buffer) => {
      try {
        parser.push(chunk);
        for (let frame = parser.next(); frame && this.#stream === stream; frame = parser.next()) this.#receive(frame);
      } catch (error) {
        detach(error);
      }
    });
    stream.resume();
    for (const frame of this.#held.slice(peerReceived - this.#released)) stream.write(frame);
    if (this.#consumed > 0) this.#acknowledge();
    if (stream.destroyed) detach();
  }

  close(): void {
    const stream = this.#stream;
    this.#stream = undefined;
    stream?.destroy();
  }

  message(message: ProcessMessage): void {
    this.#send(FRAME.message, encodeJson(message));
  }

  /** Sends what `source` gives, pausing it while the other end is behind. Returns the function that stops this. */
  forward(source: Readable, type: number): () => void {
    const send = (chunk: Buffer | string): void => {
      const bytes = typeof chunk === 'string' ? Buffer.from(chunk) : chunk;
      let at = 0;
      for (; at < bytes.length && !this.congested; at += MAX_FRAME_BYTES) {
        this.#send(type, bytes.subarray(at, at + MAX_FRAME_BYTES));
      }
      if (!this.congested) return;
      this.#paused.add(source.pause());
      if (at < bytes.length) source.unshift(bytes.subarray(at));
    };
    // A prompt leaves stdin paused, and a listener alone does not resume it.
    source.on('data', send).resume();
    return () => {
      source.off('data', send);
      this.#paused.delete(source);
    };
  }

  #send(type: number, data: Buffer): void {
    const frame = encodeFrame(type, data);
    this.#held.push(frame);
    this.#heldBytes += frame.length + FRAME_COST;
    this.#stream?.write(frame);
  }

  #receive({ type, data }: Frame): void {
    if (type === FRAME.ack) {
      this.#release(Number(data.toString()));
      return;
    }
    this.received++;
    const cost = data.length + FRAME_COST;
    this.#unconsumedBytes += cost;
    if (this.#unconsumedBytes > 4 * WINDOW_BYTES) throw badChannel('more output than was asked for');
    const consumed = (): void => {
      this.#unconsumedBytes -= cost;
      this.#consumed++;
      this.#acknowledge();
    };
    if (type !== FRAME.message) {
      this.receiver.data(type, data, consumed);
      return;
    }
    consumed();
    this.receiver.message(decodeJson(data) as unknown as ProcessMessage);
  }

  #acknowledge(): void {
    if (this.#ackDue) return;
    this.#ackDue = true;
    setImmediate(() => {
      this.#ackDue = false;
      this.#stream?.write(encodeFrame(FRAME.ack, Buffer.from(String(this.#consumed))));
    });
  }

  #release(consumed: number): void {
    for (const frame of this.#held.splice(0, consumed - this.#released)) {
      this.#heldBytes -= frame.length + FRAME_COST;
      this.#released++;
    }
    if (this.congested) return;
    for (const source of this.#paused) source.resume();
    this.#paused.clear();
  }
}
