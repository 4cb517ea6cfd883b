import { bestPeer, SANDBOX_TOOLS, timeCreate } from '../measure.ts';
import type { Scenario } from '../types.ts';

export default {
  title: 'Ten creates at once, no spare',
  columns: SANDBOX_TOOLS,
  slow: true,
  backends: ['docker', 'bubblewrap'],
  prepare: async (field, column) => () => timeCreate(field, column, 10),
  targets: [
    { title: 'CLI on Docker / best peer', value: (m) => m('docker', 'ai CLI') / bestPeer(m), atMost: 0.5 },
    { title: 'library on Docker / best peer', value: (m) => m('docker', 'ai library') / bestPeer(m), atMost: 0.5 },
  ],
} satisfies Scenario;
