import { readdirSync, readFileSync } from 'node:fs';

export interface ProcessRow {
  pid: number;
  session: number;
  name: string;
}

export function processIds(): number[] {
  return readdirSync('/proc').map(Number).filter(Boolean);
}

/** One of a process's files in /proc, or nothing if it has ended or is another user's. */
export function readProcess(pid: number, file: string): string {
  try {
    return readFileSync(`/proc/${pid}/${file}`, 'utf8');
  } catch {
    return '';
  }
}

/** The fields of a `stat` file from the state on. The name before them may hold spaces and brackets. */
export function statFields(stat: string): string[] {
  return stat.slice(stat.lastIndexOf(')') + 2).split(' ');
}

export function processTable(): ProcessRow[] {
  return processIds().flatMap((pid) => {
    const stat = readProcess(pid, 'stat');
    const [state, , , session] = statFields(stat);
    const name = stat.slice(stat.indexOf('(') + 1, stat.lastIndexOf(')'));
    return !stat || state === 'Z' ? [] : [{ pid, session: Number(session), name }];
  });
}

export function signalProcess(pid: number, signal: NodeJS.Signals): void {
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

/** With no namespace around them, a sandbox's processes are told from the user's others by this inherited variable. */
export const MARK_VARIABLE = 'AGENT_INFRA_HOST_SANDBOX';

export function markedProcesses(mark: string): number[] {
  const isMarked = (pid: number): boolean =>
    readProcess(pid, 'environ').split('\0').includes(`${MARK_VARIABLE}=${mark}`);
  return processIds().filter((pid) => pid !== process.pid && isMarked(pid));
}
