import { timeCreate } from '../measure.ts';
import { bareContainer, overSsh } from '../ssh.ts';
import type { Scenario } from '../types.ts';

export default {
  title: 'Create on Docker over SSH',
  columns: ['ai CLI', 'ai library', 'by hand'],
  slow: true,
  everyRun: true,
  backends: ['docker'],
  async prepare(field, column) {
    await overSsh(field);
    if (column !== 'by hand') return () => timeCreate(field, column);
    return async () => {
      const start = performance.now();
      const box = await bareContainer(field);
      await box.exec(['true']);
      const time = performance.now() - start;
      await field.remove(box);
      return time;
    };
  },
  targets: [],
} satisfies Scenario;
