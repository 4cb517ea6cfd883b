import { diskUsage } from '../../lib/sandbox/state/disk-usage.ts';
import { clearAway, copiesMade, testedBox, useNpmProject } from '../npm-project.ts';
import type { Scenario } from '../types.ts';

const COUNT = 10;

export default {
  title: `Disk used by ${COUNT} sandboxes with about 700 npm packages, and their cache`,
  unit: 'MB',
  columns: ['ai CLI'],
  slow: true,
  backends: ['bubblewrap'],
  once: true,
  async prepare(field, column) {
    await useNpmProject(field);
    return async () => {
      const boxes = [];
      // The sandbox that filled the cache is the first.
      for (let made = 1; made < COUNT; made++) boxes.push(await testedBox(field, column));
      await copiesMade(field);
      const bytes = await diskUsage(field.world.state);
      await clearAway(field, boxes);
      return bytes / 1e6;
    };
  },
  targets: [],
} satisfies Scenario;
