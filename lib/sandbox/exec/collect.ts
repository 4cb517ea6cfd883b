import { Readable, Writable } from 'node:stream';
import type { ProcessExit, ProcessRequest } from '../channel/process-link.ts';
import { spawnInSandbox } from './process.ts';

const DEFAULT_MAX_OUTPUT_BYTES = 8 * 1024 * 1024;

export interface ExecOptions extends Omit<ProcessRequest, 'argv' | 'terminal'> {
  /** Closed by default. */
  stdin?: string | Uint8Array | Readable;
  /** Ends the command's process group, and makes the call throw. */
  signal?: AbortSignal;
  /** How much of stdout, and of stderr, is kept: half from its head and half from its tail. 8 MiB by default. */
  maxOutputBytes?: number;
  onStdout?(chunk: Buffer): void;
  onStderr?(chunk: Buffer): void;
}

export interface ExecResult extends ProcessExit {
  stdout: string;
  stderr: string;
  /** Whether the middle of stdout or stderr was left out. */
  truncated: boolean;
  durationMs: number;
}

/** Keeps the head and the tail of an output. */
class Capture extends Writable {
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
    return Buffer.concat([...this.#head, ...this.#tail]).toString();
  }

  #trim(): void {
    const tail = Buffer.concat(this.#tail).subarray(Math.max(0, this.#tailBytes - Math.floor(this.maxBytes / 2)));
    this.#tail = [tail];
    this.#tailBytes = tail.length;
  }
}

/** Runs a command in a running sandbox and collects its output. A non-zero exit is a result. */
export async function execInSandbox(
  sandbox: { name: string },
  options: ExecOptions & { argv: string[] },
): Promise<ExecResult> {
  const { stdin: input, signal, maxOutputBytes = DEFAULT_MAX_OUTPUT_BYTES, onStdout, onStderr, ...request } = options;
  signal?.throwIfAborted();
  const began = Date.now();
  // An abort, an input that fails and a callback that throws each end the command, and are what the call throws.
  const failed = new AbortController();
  const fail = (error: unknown): void => failed.abort(error);
  const ending = signal ? AbortSignal.any([signal, failed.signal]) : failed.signal;
  const [stdout, stderr] = [new Capture(maxOutputBytes, fail, onStdout), new Capture(maxOutputBytes, fail, onStderr)];
  const stdin =
    input === undefined || input instanceof Readable
      ? input
      : Readable.from([Buffer.from(input)], { objectMode: false });
  if (stdin?.errored) throw stdin.errored;
  stdin?.once('error', fail);
  const command = await spawnInSandbox(sandbox, { ...request, stdin, stdout, stderr });
  const abort = (): void => command.kill();
  if (ending.aborted) abort();
  ending.addEventListener('abort', abort);
  const exit = await command.exited.finally(() => ending.removeEventListener('abort', abort));
  ending.throwIfAborted();
  const truncated = stdout.truncated || stderr.truncated;
  return { ...exit, stdout: stdout.text(), stderr: stderr.text(), truncated, durationMs: Date.now() - began };
}
