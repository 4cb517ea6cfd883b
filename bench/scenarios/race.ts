import { SH_AGENT } from '../../test/support/shell-agent.ts';
import { timed } from '../measure.ts';
import type { Scenario } from '../types.ts';

const TASK = ['-n', '4', '-p', 'date +%N > answer', '--check', 'test -s answer'];

export default {
  title: 'A race of four agents that answer at once: create, run, check and rank',
  columns: ['ai CLI'],
  slow: true,
  backends: ['docker', 'bubblewrap'],
  async prepare(field) {
    field.world.configure(SH_AGENT);
    return async () => {
      const name = field.newBranch();
      const time = await timed(() => field.run('ai', 'sandbox', 'race', name, ...TASK));
      await field.run('ai', 'sandbox', 'race', name, '--rm');
      return time;
    };
  },
  targets: [],
} satisfies Scenario;
