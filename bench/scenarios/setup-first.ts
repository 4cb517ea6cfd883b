import { join } from 'node:path';
import { timed } from '../measure.ts';
import { copiesMade, emptyTrash, firstEver, useNpmProject } from '../npm-project.ts';
import type { Scenario } from '../types.ts';

export default {
  title: 'Create until the first test passes, with an empty setup cache',
  columns: ['ai CLI'],
  slow: true,
  backends: ['bubblewrap'],
  once: true,
  async prepare(field) {
    await useNpmProject(field);
    return async () => {
      await field.run('ai', 'sandbox', 'rm', '--all', '--force');
      await emptyTrash(field);
      await field.run('rm', '-rf', join(field.world.state, 'setup-cache'));
      const time = await timed(() => firstEver(field));
      await copiesMade(field);
      return time;
    };
  },
  targets: [],
} satisfies Scenario;
