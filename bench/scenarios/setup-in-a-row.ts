import { timed } from '../measure.ts';
import { clearAway, testedBox, useNpmProject } from '../npm-project.ts';
import type { Box, Scenario } from '../types.ts';

const COUNT = 5;

export default {
  title: `Create until the first test passes, each of ${COUNT} with no pause between them`,
  columns: ['ai CLI'],
  slow: true,
  backends: ['bubblewrap'],
  once: true,
  async prepare(field, column) {
    await useNpmProject(field);
    return async () => {
      const boxes: Box[] = [];
      const times: number[] = [];
      while (boxes.length < COUNT) times.push(await timed(async () => boxes.push(await testedBox(field, column))));
      console.error(`${field.engine.name}: ${times.map(Math.round).join(', ')} ms`);
      await clearAway(field, boxes);
      return times.reduce((sum, time) => sum + time) / COUNT;
    };
  },
  targets: [],
} satisfies Scenario;
