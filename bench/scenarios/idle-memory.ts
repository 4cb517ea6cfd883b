import { setTimeout as sleep } from 'node:timers/promises';
import type { Field } from '../field.ts';
import { readyBox } from '../measure.ts';
import { megabytesOf, processes } from '../processes.ts';
import type { Column, Scenario } from '../types.ts';

const COUNT = 10;

/** Makes the idle sandboxes, and gives every process that they brought: the broker, the spare and engine shims too. */
async function idleProcesses(field: Field, column: Column): Promise<string[]> {
  await field.world.endBroker();
  const before = new Set(processes());
  for (let made = 0; made < COUNT; made++) await readyBox(field, column);
  await sleep(5000);
  return processes().filter((pid) => !before.has(pid));
}

export default {
  title: `Idle memory of each of ${COUNT} sandboxes`,
  unit: 'MB',
  columns: ['ai CLI'],
  slow: true,
  once: true,
  async prepare(field, column) {
    const pids = await idleProcesses(field, column);
    return async () => megabytesOf(pids) / COUNT;
  },
  targets: [{ title: 'MB on Docker', value: (m) => m('docker', 'ai CLI'), atMost: 50 }],
} satisfies Scenario;
