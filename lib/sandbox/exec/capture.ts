import { Writable } from 'node:stream';
import { StringDecoder } from 'node:string_decoder';

const isContinuation = (byte = 0): boolean => (byte & 0xc0) === 0x80;

/** Keeps the head and the tail of an output. */
export class Capture extends Writable {
  #head: Buffer[] = [];
  #tail: Buffer[] = [];
  #tailBytes = 0;
  #total = 0;

  constructor(
    private readonly maxBytes: number,
    private readonly onError: (error: unknown) => void,
    private readonly onChunk?: (chunk: Buffer) => void,
  ) {
    super();
  }

  get truncated(): boolean {
    return this.#total > this.maxBytes;
  }

  override _write(chunk: Buffer, _encoding: string, done: () => void): void {
    const room = Math.max(0, Math.ceil(this.maxBytes / 2) - this.#total);
    this.#total += chunk.length;
    if (room > 0) this.#head.push(chunk.subarray(0, room));
    if (room < chunk.length)
      this.#tailBytes += (this.#tail[this.#tail.push(chunk.subarray(room)) - 1] as Buffer).length;
    if (this.#tailBytes > this.maxBytes) this.#trim();
    try {
      this.onChunk?.(chunk);
    } catch (error) {
      this.onError(error);
    }
    done();
  }

  text(): string {
    this.#trim();
    if (!this.truncated) return Buffer.concat([...this.#head, ...this.#tail]).toString();
    // Neither cut may leave half a character. A decoder holds back an unfinished one.
    const tail = Buffer.concat(this.#tail);
    const whole = [0, 1, 2].find((at) => !isContinuation(tail[at])) ?? 3;
    return new StringDecoder().write(Buffer.concat(this.#head)) + tail.subarray(whole).toString();
  }

  #trim(): void {
    const tail = Buffer.concat(this.#tail).subarray(Math.max(0, this.#tailBytes - Math.floor(this.maxBytes / 2)));
    this.#tail = [tail];
    this.#tailBytes = tail.length;
  }
}
