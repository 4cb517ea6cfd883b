import { beforeAll, expect, test } from 'vitest';
import { oneEngine, useWorld } from '../support/index.ts';
import { FAULTS, killCases } from './kills.ts';
import { Scene } from './scene.ts';

// A sample. `npm run test:long` strikes with every fault at every step.
oneEngine('a killed process', (engine) => {
  const scene = new Scene(useWorld(engine));
  const operations = killCases(scene);
  beforeAll(() => scene.open());

  test.each([
    ['create', 'cli', 8],
    ['create', 'interrupt', 7],
    ['sync', 'broker', 8],
    ['rm', 'cli', 7],
  ] as const)('%s, %s, step %i', async (operation, fault, step) => {
    expect(await operations[operation](FAULTS[fault], step)).toBe(true);
  });
});
