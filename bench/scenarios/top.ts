import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Field } from '../field.ts';
import { readyBox } from '../measure.ts';
import { processes } from '../processes.ts';
import type { Scenario } from '../types.ts';

const COUNT = 20;
/** Past the garbage collections with which a new Node process settles, and the last reader's lease. */
const SETTLE_MS = 30_000;
const MEASURE_MS = 30_000;

/** The milliseconds of CPU that the world's processes, and their ended children, have used. */
function cpuTimes({ world }: Field, others: Set<string>): number {
  const read = (path: string): string => readFileSync(`/proc/${path}`, 'utf8');
  let total = 0;
  for (const pid of processes().filter((name) => !others.has(name))) {
    try {
      // A sandbox has the world's folder in its mounts, and the others have it in their environment.
      const ours =
        world.brokerPids().includes(Number(pid)) ||
        (read(`${pid}/mountinfo`) + read(`${pid}/environ`)).includes(world.root.slice('/tmp'.length));
      if (!ours) continue;
      const stat = read(`${pid}/stat`);
      const times = stat
        .slice(stat.lastIndexOf(')') + 2)
        .split(' ')
        .slice(11, 15);
      total += times.reduce((sum, ticks) => sum + Number(ticks) * 10, 0);
    } catch (error) {
      if (!['ENOENT', 'ESRCH', 'EINVAL'].includes((error as NodeJS.ErrnoException).code ?? '')) throw error;
    }
  }
  return total;
}

export function idleCpu(title: string, withTop: boolean, atMost: number): Scenario {
  return {
    title,
    unit: '% of a core',
    columns: ['ai CLI'],
    slow: true,
    backends: ['docker'],
    once: true,
    async prepare(field) {
      const others = new Set(processes().filter((pid) => !field.world.brokerPids().includes(Number(pid))));
      for (let made = 0; made < COUNT; made++) await readyBox(field, 'ai library');
      if (withTop) {
        const terminal = await field.world.terminal({ command: ['ai', 'sandbox', 'top'] });
        await terminal.waitFor(new RegExp(`( \\d+M\\s[^]*?){${COUNT}}`));
      }
      await sleep(SETTLE_MS);
      return async () => {
        const [began, before] = [performance.now(), cpuTimes(field, others)];
        await sleep(MEASURE_MS);
        return (100 * (cpuTimes(field, others) - before)) / (performance.now() - began);
      };
    },
    targets: [{ title: '% of a core on Docker', value: (m) => m('docker', 'ai CLI'), atMost }],
  };
}

export default idleCpu(`CPU of \`top\`, the broker and ${COUNT} idle sandboxes`, true, 3);
