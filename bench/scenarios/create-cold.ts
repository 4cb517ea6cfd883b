import { bestPeer, SANDBOX_TOOLS, timeCreate } from '../measure.ts';
import type { Scenario } from '../types.ts';

export default {
  title: 'Create and first command, no broker running',
  slow: true,
  backends: ['docker', 'bubblewrap'],
  columns: SANDBOX_TOOLS,
  prepare: async (field, column) => async () => {
    await field.world.endBroker();
    return timeCreate(field, column);
  },
  targets: [
    { title: 'CLI on Docker / best peer', value: (m) => m('docker', 'ai CLI') / bestPeer(m), atMost: 0.75 },
    { title: 'library on Docker / best peer', value: (m) => m('docker', 'ai library') / bestPeer(m), atMost: 0.75 },
  ],
} satisfies Scenario;
