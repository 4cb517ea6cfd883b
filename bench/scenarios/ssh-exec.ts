import { readyBox, timed } from '../measure.ts';
import { bareContainer, overSsh } from '../ssh.ts';
import type { Scenario } from '../types.ts';

export default {
  title: 'Run `true` on Docker over SSH',
  columns: ['ai CLI', 'ai library', 'by hand'],
  slow: true,
  everyRun: true,
  backends: ['docker'],
  async prepare(field, column) {
    await overSsh(field);
    const box = await (column === 'by hand' ? bareContainer(field) : readyBox(field, column));
    return () => timed(() => box.exec(['true']));
  },
  targets: [],
} satisfies Scenario;
