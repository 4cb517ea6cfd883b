import { execaSync } from 'execa';
import { until } from './until.ts';

/** A zombie counts as gone: in a container there may be no init to reap it. */
export function isAlive(pid: number): boolean {
  return /^\s*[^Z\s]/.test(execaSync('ps', ['-o', 'stat=', '-p', String(pid)], { reject: false }).stdout);
}

export function signalProcess(pid: number, signal: NodeJS.Signals): void {
  try {
    process.kill(pid, signal);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'ESRCH') throw error;
  }
}

export async function endProcess(pid: number, signal: NodeJS.Signals = 'SIGKILL'): Promise<void> {
  signalProcess(pid, signal);
  await until(() => !isAlive(pid));
}
