import { constants } from 'node:os';
import type { Duplex } from 'node:stream';
import { type Services, Streamed } from '../channel/calls.ts';
import { FRAME, ProcessLink, type ProcessMessage, type ProcessRequest } from '../channel/process-link.ts';
import { GRACE_MS } from '../shared/commands.ts';
import { SandboxError } from '../shared/errors.ts';
import { channel } from './broker-channel.ts';
import { hasUnsyncedChange } from './git/watch.ts';
import { endOtherProcesses } from './quiesce.ts';
import { type Command, spawnCommand } from './spawn-command.ts';

/** How long output is awaited from children that outlive the command. */
const DRAIN_MS = 300;
/** How long a command's output is held for a client whose broker has died. */
const RESUME_MS = 60_000;

const running = new Map<string, RunningCommand>();

class RunningCommand {
  readonly link: ProcessLink;
  #stopForwarding: (() => void)[];
  #exited = false;
  #ending = false;
  #timedOut = false;
  #timers: NodeJS.Timeout[] = [];
  #abandon: NodeJS.Timeout | undefined;
  #session = channel.session;

  constructor(
    private readonly id: string,
    private readonly command: Command,
    request: ProcessRequest,
  ) {
    const { child, stdin, stdout, stderr } = command;
    this.link = new ProcessLink({
      data: (_type, bytes, consumed) => stdin.write(bytes, consumed),
      message: (message) => this.#obey(message),
      detached: () => this.#detached(),
    });
    this.#stopForwarding = [this.link.forward(stdout, FRAME.stdout), this.link.forward(stderr, FRAME.stderr)];
    child.on('exit', (code, signal) => this.#exit(code ?? 128 + constants.signals[signal ?? 'SIGKILL'], signal));
    child.on('error', ({ code, path }: NodeJS.ErrnoException) => {
      if (child.pid) return;
      stderr.unshift(
        `${path}: ${code === 'ENOENT' ? 'command not found' : `cannot be run (${code})`} in the sandbox\n`,
      );
      this.#exit(code === 'ENOENT' ? 127 : 126, null);
    });
    if (request.timeoutMs === undefined) return;
    const expire = (): void => {
      this.#timedOut = true;
      this.#end('SIGTERM');
    };
    this.#timers.push(setTimeout(expire, request.timeoutMs));
  }

  attach(stream: Duplex, received: number): void {
    clearTimeout(this.#abandon);
    this.#session = channel.session;
    this.link.attach(stream, received);
  }

  #obey(message: ProcessMessage): void {
    if (message.kind === 'eof') this.command.endInput();
    else if (message.kind === 'signal') this.#end(message.signal);
    else if (message.kind === 'resize') this.command.resize(message);
  }

  #end(signal: NodeJS.Signals): void {
    if (this.#exited) return;
    this.#ending = true;
    this.command.signal(signal);
    this.#timers.push(setTimeout(() => this.command.signal('SIGKILL'), GRACE_MS));
  }

  /** A client that has gone takes its command with it. A broker that has gone does not. */
  #detached(): void {
    if (this.#session?.destroyed) this.#abandon = setTimeout(() => this.#forget(), RESUME_MS);
    else {
      this.#end('SIGHUP');
      this.#forget();
    }
  }

  #forget(): void {
    running.delete(this.id);
    this.command.endInput();
    this.#discardOutput();
  }

  /** Whatever still writes must neither block nor die of a closed pipe. */
  #discardOutput(): void {
    for (const stop of this.#stopForwarding) stop();
    this.command.stdout.resume();
    this.command.stderr.resume();
  }

  #exit(exitCode: number, signal: string | null): void {
    const { stdin, stdout, stderr } = this.command;
    this.#exited = true;
    for (const timer of this.#timers) clearTimeout(timer);
    if (this.#ending) this.command.signal('SIGKILL');
    stdin.destroy();
    const report = (): void => {
      clearInterval(drain);
      stdout.off('close', closed);
      stderr.off('close', closed);
      this.#discardOutput();
      this.link.message({ kind: 'exit', exitCode, signal, timedOut: this.#timedOut, gitChanged: hasUnsyncedChange() });
    };
    const closed = (): unknown => stdout.destroyed && stderr.destroyed && report();
    // Output that waits for a slow reader is the command's own, up to what its pipes could hold when it ended.
    const bytesRead = (): number => stdout.bytesRead + stderr.bytesRead;
    const limit = bytesRead() + 4 * 1024 * 1024;
    let calm = 0;
    const drain = setInterval(() => {
      calm = this.link.congested && running.has(this.id) ? 0 : calm + 1;
      if (calm >= 3 || bytesRead() > limit) report();
    }, DRAIN_MS / 3);
    stdout.on('close', closed);
    stderr.on('close', closed);
    closed();
  }
}

function attached(command: RunningCommand, received: number): Streamed {
  return new Streamed((stream) => command.attach(stream, received), command.link.received);
}

export const processServices: Services = {
  /** Starts a command. Asked again with the same id, as after a lost reply, it carries on with the same one. */
  async exec({ id, ...request }: ProcessRequest & { id: string }): Promise<Streamed> {
    const command = running.get(id) ?? new RunningCommand(id, await spawnCommand(request), request);
    running.set(id, command);
    return attached(command, 0);
  },

  quiesce: () => endOtherProcesses(GRACE_MS),

  resume({ id, received }: { id: string; received: number }): Streamed {
    const command = running.get(id);
    if (command) return attached(command, received);
    throw new SandboxError('COMMAND_LOST', 'The sandbox was restarted while the command ran.', 'Run it again.');
  },
};
