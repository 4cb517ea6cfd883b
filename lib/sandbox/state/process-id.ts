import { readFileSync } from 'node:fs';
import { codeOf } from '../shared/errors.ts';

/** On Linux, the boot and the start time tell a process from a later one with the same number. */
function birthOf(pid: number): string | undefined {
  try {
    if (process.platform !== 'linux') return process.kill(pid, 0) ? 'alive' : undefined;
    const stat = readFileSync(`/proc/${pid}/stat`, 'utf8');
    const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
    if (fields[0] === 'Z') return undefined;
    return `${fields[19]}.${readFileSync('/proc/sys/kernel/random/boot_id', 'utf8').slice(0, 8)}`;
  } catch (error) {
    if (['ENOENT', 'ESRCH', 'EPERM'].includes(codeOf(error) ?? '')) return undefined;
    throw error;
  }
}

/** A name for a running process that is safe to store, and to use as a file name. */
export function processId(pid: number = process.pid): string {
  return `${pid}-${birthOf(pid)}`;
}

/** The number of the process that `processId` named, if it still runs. */
export function livePid(id: string): number | undefined {
  const [number, birth] = id.split('-');
  const pid = Number(number);
  return pid > 0 && birth !== undefined && birthOf(pid) === birth ? pid : undefined;
}
