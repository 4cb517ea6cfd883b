import { addWorktree } from '../contenders/by-hand.ts';
import { timeCreate } from '../measure.ts';
import type { Scenario } from '../types.ts';

export default {
  title: 'Create and first command, 50,000 files',
  columns: ['ai CLI', 'git worktree add'],
  files: 50_000,
  slow: true,
  backends: ['docker'],
  prepare: async (field, column) => async () => {
    if (column !== 'git worktree add') return timeCreate(field, column);
    const start = performance.now();
    const worktree = await addWorktree(field, field.newBranch());
    const time = performance.now() - start;
    await worktree.remove();
    return time;
  },
  targets: [
    {
      title: 'CLI on Docker / `git worktree add`',
      value: (m) => m('docker', 'ai CLI') / m('docker', 'git worktree add'),
      atMost: 1.1,
    },
  ],
} satisfies Scenario;
