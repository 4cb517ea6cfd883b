import { setTimeout as sleep } from 'node:timers/promises';
import { ROOT } from '../shared/layout.ts';
import { markedProcesses, type ProcessRow, processTable, signalProcess } from '../shared/processes.ts';

/** Ends everything in the sandbox but the worker and its helpers, and says whether there was anything. */
export async function endOtherProcesses(graceMs: number): Promise<boolean> {
  const own = processTable().find(({ pid }) => pid === process.pid)?.session;
  const others = (): ProcessRow[] => {
    // On the host backend the table holds all of the machine's processes.
    const marked = ROOT ? markedProcesses(ROOT) : undefined;
    const inSandbox = processTable().filter(({ pid }) => marked?.includes(pid) ?? pid > 1);
    return inSandbox.filter(({ session, name }) => session !== own && name !== 'ai-relay');
  };
  const found = others();
  // An interactive shell ignores SIGTERM. Either signal lets git remove its locks.
  // All are held still meanwhile, so that none sees another end and acts on it before it is told itself.
  for (const signal of ['SIGSTOP', 'SIGTERM', 'SIGHUP', 'SIGCONT'] as const) {
    for (const { pid } of found) signalProcess(pid, signal);
  }
  const began = Date.now();
  for (let left = found; left.length > 0 && Date.now() - began < 2 * graceMs; left = others()) {
    if (Date.now() - began > graceMs) for (const { pid } of left) signalProcess(pid, 'SIGKILL');
    await sleep(10);
  }
  return found.length > 0;
}
