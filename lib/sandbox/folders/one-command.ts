import { once } from 'node:events';
import { closeSync } from 'node:fs';
import { Socket } from 'node:net';
import { constants } from 'node:os';
import { bubblewrapBackend, launch } from '../backends/bubblewrap/backend.ts';
import type { Plan } from '../backends/types.ts';
import type { ProcessExit } from '../channel/process-link.ts';
import { checkCommand, type ProcessOptions, type SandboxProcess } from '../exec/process.ts';
import { prepareMountPoints } from '../lifecycle/mount-points.ts';
import { GRACE_MS, UNATTENDED } from '../shared/commands.ts';
import { makePipes, type Pipe } from '../shared/pipes.ts';
import { signalSession } from '../shared/processes.ts';
import { shellLine } from '../shared/text.ts';
import { configuredEnv } from '../workspace/env.ts';
import type { FolderRecord } from './record.ts';

// One command with no network and no terminal needs nothing that the broker and the worker do, and starting those two
// would take longer than all the rest. So on bubblewrap it is the plan's main process.

/** It goes through a pipe, so that no variable's value reaches the disk or a command line. */
function scriptFor({ config }: FolderRecord, { argv, cwd = '/', env }: ProcessOptions): string {
  const variables = { ...UNATTENDED, ...configuredEnv(config, (name) => process.env[name]), ...env };
  const steps = [
    'exec <&7 >&8 2>&9 7<&- 8>&- 9>&-',
    shellLine(['cd', cwd]),
    shellLine(['export', ...Object.entries(variables).map((pair) => pair.join('='))]),
    `exec ${shellLine(argv)}`,
  ];
  return `${steps.join(' && ')}\n`;
}

export async function spawnAsMain(
  record: FolderRecord,
  plan: Plan,
  options: ProcessOptions,
): Promise<Omit<SandboxProcess, 'hold'>> {
  checkCommand(options);
  // Never this process's own descriptors: through /proc, the sandbox could write to a file that is only its input.
  const pipes = makePipes(3);
  pipes.catch(() => {});
  // Each of these steps is taken while the process before it starts.
  prepareMountPoints(plan.mounts);
  const complete = { ...(bubblewrapBackend.complete?.(plan) ?? plan), command: ['/bin/sh'] };
  const [input, output, errors] = (await pipes) as [Pipe, Pipe, Pipe];
  const descriptors = [input.read, output.write, errors.write];
  const launching = launch(record.engine, complete, {}, { descriptors, script: scriptFor(record, options) });
  const { launcher, init } = await launching.finally(() => {
    for (const descriptor of descriptors) closeSync(descriptor);
  });
  const ended = (launcher.exitCode ?? launcher.signalCode) ? undefined : once(launcher, 'exit');

  const stdin = new Socket({ fd: input.write, readable: false }).on('error', () => {});
  if (options.stdin) options.stdin.on('error', () => stdin.end()).pipe(stdin);
  else stdin.end();
  const outputs = [[output.read, options.stdout] as const, [errors.read, options.stderr] as const].map(([fd, to]) => {
    const from = new Socket({ fd, writable: false });
    to.once('error', () => from.destroy());
    from.pipe(to, { end: false });
    return once(from, 'close');
  });

  const timers: NodeJS.Timeout[] = [];
  let timedOut = false;
  const kill = (signal: NodeJS.Signals = 'SIGTERM'): void => {
    if (launcher.exitCode !== null || launcher.signalCode) return;
    signalSession(init, signal);
    timers.push(setTimeout(() => launcher.kill('SIGKILL'), GRACE_MS));
  };
  const expire = (): void => {
    timedOut = true;
    kill();
  };
  if (options.timeoutMs !== undefined) timers.push(setTimeout(expire, options.timeoutMs));

  const finish = async (): Promise<ProcessExit> => {
    await ended;
    for (const timer of timers) clearTimeout(timer);
    stdin.destroy();
    await Promise.all(outputs);
    const { exitCode, signalCode: signal } = launcher;
    return { exitCode: exitCode ?? 128 + constants.signals[signal ?? 'SIGKILL'], signal, timedOut };
  };
  return { exited: finish(), kill, resize: () => {} };
}
