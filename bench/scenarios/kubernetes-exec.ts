import { barePod, onCluster } from '../cluster.ts';
import { readyBox, timed } from '../measure.ts';
import type { Scenario } from '../types.ts';

export default {
  title: 'Run `true` on Kubernetes',
  columns: ['ai CLI', 'ai library', 'by hand'],
  slow: true,
  everyRun: true,
  backends: ['docker'],
  async prepare(field, column) {
    await onCluster(field);
    const box = await (column === 'by hand' ? barePod(field) : readyBox(field, column));
    return () => timed(() => box.exec(['true']));
  },
  targets: [
    {
      title: 'library / `kubectl exec`',
      value: (m) => m('docker', 'ai library') / m('docker', 'by hand'),
      atMost: 0.2,
    },
  ],
} satisfies Scenario;
