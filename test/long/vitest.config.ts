import { defineConfig } from 'vitest/config';
import base from '../../vitest.config.ts';

export default defineConfig({
  // One file at a time, since some kill the engine and some measure.
  test: { ...base.test, include: ['test/long/*.long.ts'], fileParallelism: false, testTimeout: 1_800_000 },
});
