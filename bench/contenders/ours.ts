import { join } from 'node:path';
import { checkout } from '../../test/support/machine.ts';
import type { Contender } from '../types.ts';

export const cli: Contender = async (field, branch) => {
  await field.run('ai', 'sandbox', 'create', branch);
  return {
    exec: (argv) => field.run('ai', 'sandbox', 'exec', branch, '--', ...argv),
    remove: () => field.run('ai', 'sandbox', 'rm', branch),
    discard: () => field.run('ai', 'sandbox', 'rm', '--force', branch),
  };
};

export const library: Contender = async (field, branch) => {
  // The bundle, as users get it.
  const { createSandbox } = await import(join(checkout, 'dist/index.cjs'));
  const box = await createSandbox({ repo: field.repo, branch });
  return {
    async exec(argv) {
      const { exitCode, stderr } = await box.exec(argv);
      if (exitCode !== 0) throw new Error(stderr);
    },
    remove: () => box.remove(),
  };
};
