import { nodeStart, readyBox, SANDBOX_TOOLS, timed } from '../measure.ts';
import type { Scenario } from '../types.ts';

export default {
  title: 'Run `true`',
  columns: [...SANDBOX_TOOLS, 'Node start'],
  async prepare(field, column) {
    if (column === 'Node start') return nodeStart(field);
    const box = await readyBox(field, column);
    return () => timed(() => box.exec(['true']));
  },
  targets: [
    {
      title: 'CLI / `devcontainer exec`',
      value: (m) => m('docker', 'ai CLI') / m('docker', 'devcontainer'),
      atMost: 0.2,
    },
    {
      title: "CLI less Node's start / `docker exec`",
      value: (m) => (m('docker', 'ai CLI') - m('docker', 'Node start')) / m('docker', 'by hand'),
      atMost: 0.5,
    },
    { title: 'library / Sandcastle', value: (m) => m('docker', 'ai library') / m('docker', 'Sandcastle'), atMost: 0.1 },
  ],
} satisfies Scenario;
