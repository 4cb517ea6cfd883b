import { nodeStart, timed } from '../measure.ts';
import type { Scenario } from '../types.ts';

export function listing(count: number): Scenario {
  return {
    title: `List ${count} sandboxes`,
    columns: ['ai CLI', 'Node start'],
    async prepare(field, column) {
      if (column === 'Node start') return nodeStart(field);
      for (let made = 0; made < count; made++) await field.create('ai library');
      const listed = JSON.parse(await field.run('ai', 'sandbox', 'ls', '--json')).length;
      if (listed !== count) throw new Error(`${listed} sandboxes are listed, not ${count}.`);
      return () => timed(() => field.run('ai', 'sandbox', 'ls'));
    },
    targets: [
      {
        title: "CLI on Docker / Node's start",
        value: (m) => m('docker', 'ai CLI') / m('docker', 'Node start'),
        atMost: 5,
      },
    ],
  };
}

export default listing(20);
