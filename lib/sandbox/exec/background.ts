import { constants } from 'node:os';
import { SandboxError } from '../shared/errors.ts';
import { type ExecOptions, type ExecResult, type Output, startCollecting } from './collect.ts';

/** A command in the background. It keeps this process from exiting only while something waits for it. */
export interface BackgroundProcess extends AsyncDisposable {
  readonly running: boolean;
  /** What it has printed so far. */
  output(): Output;
  /** Gives or throws what `exec` would have. */
  wait(): Promise<ExecResult>;
  /** Signals it and its children, kills what is left 3 seconds later, and waits. SIGTERM by default. */
  kill(signal?: NodeJS.Signals): Promise<ExecResult>;
}

/** `ended` never rejects, and does not count as waiting. */
export async function startInBackground(
  sandbox: { name: string },
  options: ExecOptions & { argv: string[] },
): Promise<{ process: BackgroundProcess; ended: Promise<void> }> {
  const { command, output, result } = await startCollecting(sandbox, options);
  command.hold(false);
  let running = true;
  const end = (): void => {
    running = false;
  };
  const ended = result.then(end, end);
  const wait = (): Promise<ExecResult> => {
    command.hold(true);
    return result;
  };
  const kill = async (signal: NodeJS.Signals = 'SIGTERM'): Promise<ExecResult> => {
    if (!Object.hasOwn(constants.signals, signal)) {
      throw new SandboxError('INVALID_SIGNAL', `${signal} is not a signal.`, 'Give a name such as SIGINT.');
    }
    if (running) command.kill(signal);
    return wait();
  };
  const process: BackgroundProcess = {
    get running() {
      return running;
    },
    output,
    wait,
    kill,
    [Symbol.asyncDispose]: () => kill().then(end, end),
  };
  return { process, ended };
}
