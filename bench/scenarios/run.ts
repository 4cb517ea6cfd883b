import { join } from 'node:path';
import { nodeStart, timed } from '../measure.ts';
import { peerFile } from '../peers.ts';
import type { Scenario } from '../types.ts';

/** As `run`: no network, and the current folder writable. */
const PEER_SETTINGS = {
  network: { allowedDomains: [], deniedDomains: [] },
  filesystem: { denyRead: [], allowWrite: ['.'], denyWrite: [] },
};

export default {
  title: '`run -- true`',
  columns: ['ai CLI', 'sandbox-runtime', 'Node start'],
  async prepare(field, column) {
    if (column === 'Node start') return nodeStart(field);
    if (column === 'ai CLI') {
      return async () => {
        // A one-off command finds no broker running.
        await field.world.endBroker();
        return timed(() => field.run('ai', 'sandbox', 'run', '--', 'true'));
      };
    }
    const settings = field.world.write(join(field.world.root, 'srt.json'), JSON.stringify(PEER_SETTINGS));
    const cli = peerFile('@anthropic-ai/sandbox-runtime/dist/cli.js');
    return () => timed(() => field.run('node', cli, '--settings', settings, 'true'));
  },
  targets: [
    {
      title: 'CLI / sandbox-runtime',
      value: (m) => m('bubblewrap', 'ai CLI') / m('bubblewrap', 'sandbox-runtime'),
      atMost: 0.5,
    },
  ],
} satisfies Scenario;
