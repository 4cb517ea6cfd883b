import { defineConfig } from 'vitest/config';
import { SlowFirst } from './test/support/sequencer.ts';

export default defineConfig({
  test: {
    include: ['test/**/*.test.ts'],
    globalSetup: 'test/support/global-setup.ts',
    setupFiles: 'test/support/setup.ts',
    sequence: { sequencer: SlowFirst },
    // The first sandbox on an engine builds its image.
    testTimeout: 300_000,
    hookTimeout: 300_000,
    teardownTimeout: 60_000,
    // Tests mostly wait for other processes, so even two cores can run two files at once.
    maxWorkers: '100%',
  },
});
