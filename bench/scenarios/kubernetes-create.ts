import { barePod, onCluster } from '../cluster.ts';
import { timeCreate } from '../measure.ts';
import type { Scenario } from '../types.ts';

export default {
  title: 'Create on Kubernetes',
  columns: ['ai CLI', 'ai library', 'by hand', 'by hand, with a volume'],
  slow: true,
  everyRun: true,
  backends: ['docker'],
  async prepare(field, column) {
    await onCluster(field);
    if (!column.startsWith('by hand')) return () => timeCreate(field, column);
    return async () => {
      const start = performance.now();
      const pod = await barePod(field, column !== 'by hand');
      const time = performance.now() - start;
      await pod.remove();
      return time;
    };
  },
  targets: [
    {
      title: "library / a bare pod's time to ready",
      value: (m) => m('docker', 'ai library') / m('docker', 'by hand'),
      atMost: 1.5,
    },
  ],
} satisfies Scenario;
