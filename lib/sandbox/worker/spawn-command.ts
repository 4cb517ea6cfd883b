import { type ChildProcess, spawn } from 'node:child_process';
import { closeSync, realpathSync, statSync } from 'node:fs';
import { Socket } from 'node:net';
import { posix } from 'node:path';
import type { Readable } from 'node:stream';
import type { ProcessRequest, TerminalSize } from '../channel/process-link.ts';
import { UNATTENDED } from '../shared/commands.ts';
import { SandboxError } from '../shared/errors.ts';
import { INSIDE, ROOT } from '../shared/layout.ts';
import { signalSession } from '../shared/processes.ts';
import { run } from '../shared/run.ts';
import { shellLine } from '../shared/text.ts';
import { takePipes } from './pipes.ts';

export interface Command {
  child: ChildProcess;
  stdin: Socket;
  stdout: Socket;
  stderr: Socket;
  /** Signals everything that the command started, but for daemons that left its session. */
  signal(signal: NodeJS.Signals): void;
  /** A terminal is hung up. `script` would type Ctrl-D for the end of its input, and so end a shell behind tmux. */
  endInput(): void;
  resize(size: TerminalSize): void;
}

const sizeArguments = ({ rows, columns }: TerminalSize): string[] => ['rows', String(rows), 'cols', String(columns)];

/** `script` makes the terminal, with no native module. The shell in it reports its session and device on fd 3. */
function onTerminal(argv: string[], size: TerminalSize, shell: string): string[] {
  const setUp = `stty iutf8 ${shellLine(sizeArguments(size))}; echo $$ $(tty) >&3; exec 3>&-`;
  const line = `${setUp}; ${shellLine(['export', `SHELL=${shell}`])}; exec ${shellLine(argv)}`;
  return ['script', '-qefc', line, '/dev/null'];
}

/** On the host backend, where a path that the client gave in one of the sandbox's own folders really is. */
const rooted = (path: string, folder: string): string =>
  `${ROOT}${path}/`.startsWith(`${folder}/`) ? ROOT + path : path;

/** Starts a command in a session of its own, on real pipes or a terminal. */
export async function spawnCommand(request: ProcessRequest): Promise<Command> {
  const { terminal } = request;
  const argv = request.argv.map((word) => rooted(word, INSIDE.control));
  const cwd = posix.resolve(INSIDE.workspace, rooted(request.cwd ?? '', INSIDE.workspace));
  if (!statSync(cwd, { throwIfNoEntry: false })?.isDirectory()) {
    throw new SandboxError('NO_SUCH_FOLDER', `${cwd} is not a folder in the sandbox.`, 'Run it from another folder.');
  }
  const env: NodeJS.ProcessEnv = {
    ...(!terminal && UNATTENDED),
    ...process.env,
    PWD: ROOT ? realpathSync(cwd) : cwd,
    ...request.env,
  };
  const [file = '', ...args] = terminal ? onTerminal(argv, terminal, env.SHELL ?? '/bin/sh') : argv;
  if (terminal) env.SHELL = '/bin/sh';
  const [input, output, errors] = await takePipes();
  const theirs = [input.read, output.write, errors.write];
  const ours = [input.write, output.read, errors.read];
  let child: ChildProcess;
  try {
    child = spawn(file, args, { cwd, env, detached: true, stdio: [...theirs, terminal ? 'pipe' : 'ignore'] });
  } catch (error) {
    ours.forEach((fd) => void closeSync(fd));
    throw error;
  } finally {
    theirs.forEach((fd) => void closeSync(fd));
  }
  const [stdin, stdout, stderr] = ours.map((fd, at) =>
    new Socket({ fd, readable: at > 0, writable: at === 0 }).on('error', () => {}),
  ) as [Socket, Socket, Socket];

  let session = child.pid;
  const device = new Promise<string>((resolve) => {
    (child.stdio?.[3] as Readable | null)?.once('data', (line: Buffer) => {
      const [pid, path = ''] = line.toString().trim().split(' ');
      session = Number(pid);
      resolve(path);
    });
  });
  let resized: Promise<unknown> = device;
  return {
    child,
    stdin,
    stdout,
    stderr,
    signal(signal) {
      if (session) signalSession(session, signal);
      if (signal === 'SIGKILL') child.kill(signal);
    },
    endInput() {
      if (terminal) void device.then(() => session && signalSession(session, 'SIGHUP'));
      else stdin.end();
    },
    resize(size) {
      resized = resized.then(async () => run('stty', ['-F', await device, ...sizeArguments(size)])).catch(() => {});
    },
  };
}
