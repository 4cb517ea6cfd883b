import { diskUsage } from '../../lib/sandbox/prune/pass.ts';
import { emptyTrash, testedBox, useNpmProject } from '../npm-project.ts';
import type { Scenario } from '../types.ts';

const COUNT = 10;

export default {
  title: `Disk used by ${COUNT} sandboxes with about 700 npm packages, and their cache`,
  unit: 'MB',
  columns: ['ai CLI'],
  slow: true,
  async prepare(field, column) {
    await useNpmProject(field);
    return async () => {
      const boxes = [];
      // The sandbox that filled the cache is the first.
      for (let made = 1; made < COUNT; made++) boxes.push(await testedBox(field, column));
      const bytes = await diskUsage(field.world.state);
      for (const box of boxes) await field.discard(box);
      await emptyTrash(field);
      return bytes / 1e6;
    };
  },
  targets: [],
} satisfies Scenario;
