import { bestPeer, timed } from '../measure.ts';
import { clearAway, testedBox, useNpmProject } from '../npm-project.ts';
import type { Box, Scenario } from '../types.ts';

export default {
  title: 'Create until the first test passes, about 700 npm packages',
  columns: ['ai CLI', 'ai library', 'Sandcastle', 'devcontainer'],
  slow: true,
  backends: ['docker', 'bubblewrap'],
  async prepare(field, column) {
    await useNpmProject(field);
    return async () => {
      const boxes: Box[] = [];
      const time = await timed(async () => boxes.push(await testedBox(field, column)));
      await clearAway(field, boxes);
      return time;
    };
  },
  targets: [
    { title: 'CLI on Docker / best peer', value: (m) => m('docker', 'ai CLI') / bestPeer(m), atMost: 0.1 },
    {
      title: 'CLI on bubblewrap / best peer on Docker',
      value: (m) => m('bubblewrap', 'ai CLI') / bestPeer(m),
      atMost: 0.1,
    },
  ],
} satisfies Scenario;
