import { readdirSync, readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { ROOT } from '../shared/layout.ts';
import { markedProcesses } from '../shared/marked-processes.ts';

interface ProcessRow {
  pid: number;
  session: number;
  name: string;
}

export function processIds(): number[] {
  return readdirSync('/proc').map(Number).filter(Boolean);
}

/** One of a process's files in /proc, or nothing if it has ended. */
export function readProcess(pid: number, file: string): string {
  try {
    return readFileSync(`/proc/${pid}/${file}`, 'utf8');
  } catch {
    return '';
  }
}

function processTable(): ProcessRow[] {
  return processIds().flatMap((pid) => {
    const stat = readProcess(pid, 'stat');
    const nameEnd = stat.lastIndexOf(')');
    const [state, , , session] = stat.slice(nameEnd + 2).split(' ');
    const name = stat.slice(stat.indexOf('(') + 1, nameEnd);
    return !stat || state === 'Z' ? [] : [{ pid, session: Number(session), name }];
  });
}

function signalProcess(pid: number, signal: NodeJS.Signals): void {
  try {
    process.kill(pid, signal);
  } catch {
    // It ended meanwhile.
  }
}

/** Signals a session's first process group, and the groups that job control has split off from it. */
export function signalSession(leader: number, signal: NodeJS.Signals): void {
  if (signal === 'SIGKILL') signalProcess(-leader, signal);
  for (const { pid, session } of processTable()) if (session === leader) signalProcess(pid, signal);
}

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
