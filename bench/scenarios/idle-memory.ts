import { readdirSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { readyBox } from '../measure.ts';
import type { Scenario } from '../types.ts';

const COUNT = 5;

function processes(): string[] {
  return readdirSync('/proc').filter((name) => /^\d+$/.test(name));
}

async function megabytesOf(pid: string): Promise<number> {
  const text = await readFile(`/proc/${pid}/smaps_rollup`, 'utf8').catch((error) => {
    // A kernel thread, or a process that has ended. One that may not be read would make the sum too small.
    if (error.code === 'ENOENT' || error.code === 'ESRCH') return '';
    throw error;
  });
  return (Number(/^Pss:\s+(\d+)/m.exec(text)?.[1] ?? 0) * 1024) / 1e6;
}

export default {
  title: `Idle memory of each of ${COUNT} sandboxes`,
  unit: 'MB',
  columns: ['ai CLI', 'by hand'],
  prepare: async (field, column) => async () => {
    // Every process that the sandboxes bring is counted: the broker, and the engine's shims too.
    await field.world.endBroker();
    const before = new Set(processes());
    const boxes = [];
    for (let made = 0; made < COUNT; made++) boxes.push(await readyBox(field, column));
    await sleep(3000);
    const sizes = await Promise.all(
      processes()
        .filter((pid) => !before.has(pid))
        .map(megabytesOf),
    );
    for (const box of boxes) await field.discard(box);
    return sizes.reduce((sum, size) => sum + size, 0) / COUNT;
  },
  targets: [{ title: 'MB on Docker', value: (m) => m('docker', 'ai CLI'), atMost: 50 }],
} satisfies Scenario;
