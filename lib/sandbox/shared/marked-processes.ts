import { readdirSync, readFileSync } from 'node:fs';

/** With no namespace around them, a sandbox's processes are told from the user's others by this inherited variable. */
export const MARK_VARIABLE = 'AGENT_INFRA_HOST_SANDBOX';

export function markedProcesses(mark: string): number[] {
  const isMarked = (pid: string): boolean => {
    try {
      return readFileSync(`/proc/${pid}/environ`, 'utf8').split('\0').includes(`${MARK_VARIABLE}=${mark}`);
    } catch {
      // It has ended, or is another user's.
      return false;
    }
  };
  return readdirSync('/proc')
    .filter((entry) => /^\d+$/.test(entry) && Number(entry) !== process.pid && isMarked(entry))
    .map(Number);
}
