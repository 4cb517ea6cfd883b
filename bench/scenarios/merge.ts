import { addWorktree } from '../contenders/by-hand.ts';
import { readyBox, timed } from '../measure.ts';
import type { Scenario } from '../types.ts';

const WORK = 'for n in 0 1 2 3 4 5 6 7 8 9; do date +%N >> "$0-$n"; done; git add .; git commit -qm Work';

export default {
  title: 'Merge a commit of ten files into a branch that has moved; by hand, `git merge`',
  columns: ['ai CLI', 'by hand'],
  backends: ['docker'],
  prepare: async (field, column) => async () => {
    const moveOn = (): Promise<string> => field.run('git', 'commit', '--allow-empty', '-qm', 'Meanwhile');
    if (column === 'by hand') {
      const branch = field.newBranch();
      const { path } = await addWorktree(field, branch);
      await field.run('sh', '-ec', `cd "$1"; ${WORK}`, branch, path);
      await moveOn();
      return timed(() => field.run('git', 'merge', '--no-edit', branch));
    }
    const box = await readyBox(field, column);
    await box.exec(['sh', '-ec', WORK, box.branch]);
    await moveOn();
    await field.settle();
    return timed(() => field.run('ai', 'sandbox', 'merge', box.branch));
  },
  targets: [],
} satisfies Scenario;
