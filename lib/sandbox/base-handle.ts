import { PassThrough, Readable, type Writable } from 'node:stream';
import type { BackgroundProcess } from './exec/background.ts';
import type { ExecOptions as CollectOptions, ExecResult } from './exec/collect.ts';
import type {
  FileContent,
  FileEntry,
  ListFilesOptions,
  ReadFileOptions,
  ReadOptions,
  Root,
  WriteOptions,
} from './files/types.ts';
import { writableFor } from './files/writable.ts';
import type { PortOptions } from './ports/forward.ts';
import type { Forward } from './ports/forwards.ts';
import type { Operation } from './progress.ts';
import { SandboxError } from './shared/errors.ts';

export interface ExecOptions extends Omit<CollectOptions, 'bare'>, Operation {}

/** What commands, files and ports need to know of a running sandbox. */
export interface Reached {
  /** What the broker knows it by. */
  name: string;
  /** Where commands start, and what relative paths are from. */
  cwd: string;
  roots: Root[];
  /** For an `exec` that names no time-out of its own. */
  commandTimeoutMs?: number;
  /** For a `waitForPort` that names none. */
  readyTimeoutMs: number;
}

/** A stream may fail before the sandbox is ready for it. The call throws that later, so it must not crash the process. */
function holdFailure(input: unknown): void {
  if (input instanceof Readable) input.on('error', () => {});
}

/** Commands, background processes, files and ports: what every kind of sandbox has. */
export abstract class BaseSandbox implements AsyncDisposable {
  readonly #background = new Set<BackgroundProcess>();

  /**
   * Does work in the sandbox, creating or starting it first if need be. Work that throws SANDBOX_NOT_RUNNING has had
   * no effect, and may be tried again.
   */
  protected abstract reach<T>(work: (sandbox: Reached) => Promise<T>, operation: Operation): Promise<T>;

  /** What `close` does once the background processes have ended. It may be called twice. */
  protected abstract release(): Promise<void>;

  /** Runs a program with its arguments, or a line for `sh`. A non-zero exit is a result. */
  async exec(command: string | string[], options: ExecOptions = {}): Promise<ExecResult> {
    holdFailure(options.stdin);
    const [{ execInSandbox }, { commandFor }] = await Promise.all([
      import('./exec/collect.ts'),
      import('./exec/command.ts'),
    ]);
    return this.reach((sandbox) => {
      const timeoutMs = options.timeoutMs ?? sandbox.commandTimeoutMs;
      return execInSandbox(sandbox, commandFor(sandbox, command, { ...options, timeoutMs }));
    }, options);
  }

  /** Starts a command in the background. It ends with this handle, or with this process. */
  async spawn(command: string | string[], options: ExecOptions = {}): Promise<BackgroundProcess> {
    holdFailure(options.stdin);
    const [{ startInBackground }, { commandFor }] = await Promise.all([
      import('./exec/background.ts'),
      import('./exec/command.ts'),
    ]);
    const { process, ended } = await this.reach(
      (sandbox) => startInBackground(sandbox, commandFor(sandbox, command, options)),
      options,
    );
    this.#background.add(process);
    void ended.then(() => this.#background.delete(process));
    return process;
  }

  readFile(path: string, options?: ReadFileOptions): Promise<Buffer>;
  readFile(path: string, options: 'utf8' | (ReadFileOptions & { encoding: BufferEncoding })): Promise<string>;
  async readFile(
    path: string,
    given: 'utf8' | (ReadFileOptions & { encoding?: BufferEncoding }) = {},
  ): Promise<Buffer | string> {
    const options = typeof given === 'string' ? { encoding: given } : (given ?? {});
    if (options.encoding && !Buffer.isEncoding(options.encoding)) {
      throw new SandboxError('INVALID_OPTION', `${options.encoding} is not an encoding.`, 'Give one such as utf8.');
    }
    const { readWhole } = await import('./files/read.ts');
    const { bytes } = await this.reach((sandbox) => readWhole(sandbox, path, options), options);
    return options.encoding ? bytes.toString(options.encoding) : bytes;
  }

  /** Replaces a file whole or not at all, and makes its folders. */
  async writeFile(path: string, content: FileContent, options: WriteOptions = {}): Promise<void> {
    holdFailure(content);
    const { writeFile } = await import('./files/write.ts');
    await writeFile((work) => this.reach(work, options), path, content, options);
  }

  /** A folder's entries, in order of path. A listing that is not complete is an error. */
  async listFiles(path = '.', options: ListFilesOptions = {}): Promise<FileEntry[]> {
    const { listWhole } = await import('./files/list.ts');
    return this.reach((sandbox) => listWhole(sandbox, path, options), options);
  }

  createReadStream(path: string, options: ReadOptions = {}): Readable {
    const output = new PassThrough({ signal: options.signal });
    import('./files/read.ts')
      .then(({ readInto }) => this.reach((sandbox) => readInto(output, sandbox, path, options), options))
      .catch((error) => output.destroy(error));
    return output;
  }

  /** The file is in place once the stream finishes. A stream that is destroyed first leaves the old one. */
  createWriteStream(path: string, options: WriteOptions = {}): Writable {
    return writableFor((content) => this.writeFile(path, content, options));
  }

  /** Makes a port inside reachable on the host's loopback, for as long as the sandbox exists. */
  async forwardPort(port: number, options: Operation & { hostPort?: number } = {}): Promise<Forward> {
    return (await this.#ports(port, options)).find((forward) => forward.port === port) as Forward;
  }

  async unforwardPort(port: number, operation: Operation = {}): Promise<void> {
    await this.#ports(port, { ...operation, remove: true });
  }

  ports(operation: Operation = {}): Promise<Forward[]> {
    return this.#ports(undefined, operation);
  }

  /** Waits until something inside accepts connections on a port. Throws PORT_NOT_READY. */
  async waitForPort(port: number, options: Operation & { timeoutMs?: number } = {}): Promise<void> {
    const { waitForPort } = await import('./ports/ready.ts');
    await this.reach(
      (sandbox) => waitForPort(sandbox, port, options.timeoutMs ?? sandbox.readyTimeoutMs, options.signal),
      options,
    );
  }

  /** What the end of an `await using` block does. */
  async close(): Promise<void> {
    await Promise.all([...this.#background].map((process) => process[Symbol.asyncDispose]()));
    await this.release();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  async #ports(port: number | undefined, options: PortOptions): Promise<Forward[]> {
    const { changePorts } = await import('./ports/forward.ts');
    return this.reach((sandbox) => changePorts(sandbox, port, options), options);
  }
}
