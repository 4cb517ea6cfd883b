import { nodeStart, timed } from '../measure.ts';
import type { Scenario } from '../types.ts';

const COUNT = 50;

export default {
  title: `List ${COUNT} sandboxes`,
  columns: ['ai CLI', 'Node start'],
  backends: ['docker'],
  async prepare(field, column) {
    if (column === 'Node start') return nodeStart(field);
    for (let made = 0; made < COUNT; made++) await field.create('ai library');
    const listed = JSON.parse(await field.run('ai', 'sandbox', 'ls', '--json')).length;
    if (listed !== COUNT) throw new Error(`${listed} sandboxes are listed, not ${COUNT}.`);
    return () => timed(() => field.run('ai', 'sandbox', 'ls'));
  },
  targets: [
    {
      title: "CLI on Docker / Node's start",
      value: (m) => m('docker', 'ai CLI') / m('docker', 'Node start'),
      atMost: 5,
    },
  ],
} satisfies Scenario;
