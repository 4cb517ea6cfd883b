import type { Socket } from 'node:net';
import type { Duplex, Readable, Writable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { awaitNextBroker, broker, workerOf } from '../broker/client.ts';
import { badChannel, noAnswer } from '../channel/frames.ts';
import {
  FRAME,
  type ProcessExit,
  ProcessLink,
  type ProcessMessage,
  type ProcessRequest,
  type TerminalSize,
} from '../channel/process-link.ts';
import { codeOf, SandboxError } from '../shared/errors.ts';

/** The worker enforces a time-out. This much later, the host stops waiting for one that does not. */
const OVERDUE_MS = 10_000;
const MAX_TIMEOUT_MS = 2 ** 31 - 1 - OVERDUE_MS;

export interface ProcessOptions extends ProcessRequest {
  /** Closed by default. */
  stdin?: Readable;
  /** Neither is ended with the command. */
  stdout: Writable;
  stderr: Writable;
}

export interface SandboxProcess {
  /** Resolves when the command has ended, its output is written, and its commits are on the host. */
  exited: Promise<ProcessExit>;
  /** Signals the command's whole process group, and kills what is left of it soon after. */
  kill(signal?: NodeJS.Signals): void;
  resize(size: TerminalSize): void;
  /** Whether the command keeps this process from exiting, as it does at first. */
  hold(held: boolean): void;
}

function checkExit({ exitCode, signal, timedOut }: ProcessExit): ProcessExit {
  if (!Number.isInteger(exitCode) || exitCode < 0 || exitCode > 255) throw badChannel('an impossible exit code');
  return { exitCode, signal: /^SIG\w{1,12}$/.test(String(signal)) ? signal : null, timedOut: timedOut === true };
}

export function checkCommand({ argv, timeoutMs }: ProcessRequest): void {
  if (!argv[0] || argv.some((word) => word.includes('\0'))) {
    throw new SandboxError(
      'INVALID_COMMAND',
      'The command is empty or holds a NUL.',
      'Give a program and its arguments.',
    );
  }
  if (timeoutMs !== undefined && !(timeoutMs > 0 && timeoutMs <= MAX_TIMEOUT_MS)) {
    throw new SandboxError(
      'INVALID_COMMAND',
      'A time-out must be above zero and under 24 days.',
      'Change it or leave it out.',
    );
  }
}

/** Starts a command in a running sandbox. Throws SANDBOX_NOT_RUNNING otherwise. */
export async function spawnInSandbox(sandbox: { name: string }, options: ProcessOptions): Promise<SandboxProcess> {
  const { stdin, stdout, stderr, ...request } = options;
  const { timeoutMs } = request;
  checkCommand(request);
  const worker = workerOf(sandbox);
  const id = `${process.pid}-${Date.now()}-${Math.random()}`;
  const first = await worker.open<number>('exec', { id, ...request });

  let end: { resolve(message: ProcessExit & { gitChanged: boolean }): void; reject(error: unknown): void };
  const ended = new Promise<ProcessExit & { gitChanged: boolean }>((resolve, reject) => {
    end = { resolve, reject };
  });
  const written = new Map<Writable, Promise<void>>();
  const link: ProcessLink = new ProcessLink({
    data(type, bytes, consumed) {
      const output = type === FRAME.stderr ? stderr : stdout;
      written.set(output, new Promise<void>((resolve) => output.write(bytes, () => resolve())).then(consumed));
    },
    message: (message: ProcessMessage) => message.kind === 'exit' && end.resolve(message),
    detached(error) {
      if (error) return end.reject(error);
      // A broker that is dying may still accept a connection.
      sleep(20)
        .then(awaitNextBroker)
        .then(() => worker.open<number>('resume', { id, received: link.received }))
        .then(attach, (cause) => end.reject(stopped(cause)));
    },
  });
  let held = true;
  let connection: Socket;
  const hold = (wanted: boolean): void => {
    held = wanted;
    connection[held ? 'ref' : 'unref']();
  };
  function attach({ stream, result }: { stream: Duplex; result: number }): void {
    connection = stream as Socket;
    hold(held);
    link.attach(stream, result);
  }
  attach(first);
  const stopInput = stdin && link.forward(stdin, FRAME.stdin);
  const closeInput = (): void => link.message({ kind: 'eof' });
  if (!stdin || stdin.readableEnded || stdin.destroyed) closeInput();
  else stdin.once('end', closeInput).once('error', closeInput).once('close', closeInput);

  const timers: NodeJS.Timeout[] = [];
  const expectEnd = (afterMs: number): unknown =>
    timers.push(setTimeout(() => end.reject(noAnswer(OVERDUE_MS)), afterMs + OVERDUE_MS).unref());
  if (timeoutMs !== undefined) expectEnd(timeoutMs);

  const exited = ended
    .finally(() => {
      for (const timer of timers) clearTimeout(timer);
      stopInput?.();
      // With no listener, a flowing stream would be read to its end and thrown away.
      stdin?.off('end', closeInput).off('close', closeInput).pause();
      link.close();
    })
    .then(async (message) => {
      await Promise.all([
        ...written.values(),
        message.gitChanged && broker.call('settle', { name: sandbox.name }).catch(() => {}),
      ]);
      return checkExit(message);
    });
  return {
    exited,
    hold,
    kill(signal = 'SIGTERM') {
      link.message({ kind: 'signal', signal });
      expectEnd(0);
    },
    resize: (size) => link.message({ kind: 'resize', ...size }),
  };
}

function stopped(cause: unknown): unknown {
  if (codeOf(cause) !== 'SANDBOX_NOT_RUNNING') return cause;
  return new SandboxError(
    'COMMAND_LOST',
    'The sandbox stopped while the command ran.',
    'Run it again; that starts the sandbox.',
  );
}
