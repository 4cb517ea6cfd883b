import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { until } from '../../test/support/until.ts';
import { readyBox, timed } from '../measure.ts';
import type { Scenario } from '../types.ts';

const COMMIT = [
  'git',
  '-c',
  'user.name=Test',
  '-c',
  'user.email=test@example.com',
  'commit',
  '--allow-empty',
  '-qm',
  'x',
];

export default {
  title: 'Commit inside until it is on the host branch; by hand, `exec true`',
  columns: ['ai library', 'Sandcastle', 'by hand'],
  async prepare(field, column) {
    const box = await readyBox(field, column);
    if (column === 'by hand') return () => timed(() => box.exec(['true']));
    // The ref's file is read, since polling with git would take the processor from what is being timed.
    const tip = (): string => readFileSync(join(field.repo, '.git/refs/heads', box.branch), 'utf8');
    return () => {
      const before = tip();
      return timed(() => box.exec(COMMIT).then(() => until(() => tip() !== before, { intervalMs: 1 })));
    };
  },
  targets: [
    { title: 'library / `docker exec`', value: (m) => m('docker', 'ai library') / m('docker', 'by hand'), atMost: 3 },
  ],
} satisfies Scenario;
