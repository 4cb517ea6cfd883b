import { bestPeer, readyBox, SANDBOX_TOOLS, timeCreate } from '../measure.ts';
import type { Scenario } from '../types.ts';

export default {
  title: 'Create and first command',
  columns: SANDBOX_TOOLS,
  async prepare(field, column) {
    // Another sandbox is running, as on a working day. `create-cold` has none.
    await readyBox(field, column);
    return () => timeCreate(field, column);
  },
  targets: [
    { title: 'CLI on Docker / best peer', value: (m) => m('docker', 'ai CLI') / bestPeer(m), atMost: 0.8 },
    { title: 'library on Docker / best peer', value: (m) => m('docker', 'ai library') / bestPeer(m), atMost: 0.8 },
    {
      title: 'CLI on bubblewrap / best peer on Docker',
      value: (m) => m('bubblewrap', 'ai CLI') / bestPeer(m),
      atMost: 0.5,
    },
    {
      title: 'library on bubblewrap / best peer on Docker',
      value: (m) => m('bubblewrap', 'ai library') / bestPeer(m),
      atMost: 0.5,
    },
  ],
} satisfies Scenario;
