import { readdirSync, readFileSync } from 'node:fs';
import { codeOf } from '../lib/sandbox/shared/errors.ts';

export function processes(): string[] {
  return readdirSync('/proc').filter((name) => /^\d+$/.test(name));
}

function procFile(pid: string | number, name: string): string {
  try {
    return readFileSync(`/proc/${pid}/${name}`, 'utf8');
  } catch (error) {
    // A kernel thread, or a process that has ended. One that may not be read would make a sum too small.
    if (codeOf(error) === 'ENOENT' || codeOf(error) === 'ESRCH') return '';
    throw error;
  }
}

/** The proportional set size of some processes. */
export function megabytesOf(pids: (string | number)[]): number {
  const kibibytes = pids.map((pid) => Number(/^Pss:\s+(\d+)/m.exec(procFile(pid, 'smaps_rollup'))?.[1] ?? 0));
  return (kibibytes.reduce((sum, size) => sum + size, 0) * 1024) / 1e6;
}
