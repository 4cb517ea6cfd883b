import { readyBox, timed } from '../measure.ts';
import type { Scenario } from '../types.ts';

export default {
  title: 'Remove',
  // The devcontainer CLI cannot remove a container, and Sandcastle waits ten seconds for its own to end.
  columns: ['ai CLI', 'ai library', 'by hand'],
  prepare: async (field, column) => async () => {
    const box = await readyBox(field, column);
    return timed(() => field.remove(box));
  },
  targets: [
    { title: 'CLI on Docker / by hand', value: (m) => m('docker', 'ai CLI') / m('docker', 'by hand'), atMost: 2 },
  ],
} satisfies Scenario;
