import { readyBox } from '../measure.ts';
import { megabytesOf } from '../processes.ts';
import type { Scenario } from '../types.ts';

export default {
  title: 'Memory of the broker and keeper with 50 sandboxes',
  unit: 'MB',
  columns: ['ai library'],
  slow: true,
  once: true,
  backends: ['docker'],
  async prepare(field, column) {
    for (let made = 0; made < 50; made++) await readyBox(field, column);
    return async () => megabytesOf(field.world.brokerPids());
  },
  targets: [{ title: 'MB on Docker', value: (m) => m('docker', 'ai library'), atMost: 150 }],
} satisfies Scenario;
