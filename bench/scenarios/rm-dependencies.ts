import { readyBox, timed } from '../measure.ts';
import type { Scenario } from '../types.ts';

const INSTALL = `for (let n = 0; n < 16000; n++) {
  fs.mkdirSync('node_modules/' + (n % 700), { recursive: true });
  fs.writeFileSync('node_modules/' + (n % 700) + '/' + n + '.js', 'x'.repeat(2000));
}`;

export default {
  title: 'Remove with 16,000 ignored files; by hand, without them',
  columns: ['ai CLI', 'by hand'],
  slow: true,
  backends: ['docker'],
  prepare: async (field, column) => async () => {
    const box = await readyBox(field, column);
    if (column === 'ai CLI') await box.exec(['node', '-e', INSTALL]);
    // The engine flushes the disk as it removes a container, and would be timed writing out the install.
    await field.run('sync');
    return timed(() => field.remove(box));
  },
  targets: [
    { title: 'CLI on Docker / by hand', value: (m) => m('docker', 'ai CLI') / m('docker', 'by hand'), atMost: 1.5 },
  ],
} satisfies Scenario;
