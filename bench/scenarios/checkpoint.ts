import { nodeStart, readyBox, timed } from '../measure.ts';
import type { Scenario } from '../types.ts';

const EDIT = 'for n in 0 1 2 3 4 5 6 7 8 9; do echo edit >> src/$n/$((n * 20)).js; done';

/** A command on 50,000 files, ten of which have changed. `counted` reads their number from its JSON. */
export function withTenChanged(command: string, flags: string[], counted: (report: never) => number): Scenario {
  return {
    title: `\`${[command, ...flags].join(' ')}\`, 50,000 files with ten changed`,
    columns: ['ai CLI', 'git status', 'Node start'],
    files: 50_000,
    slow: true,
    backends: ['docker'],
    async prepare(field, column) {
      if (column === 'Node start') return nodeStart(field);
      if (column === 'git status') {
        await field.run('sh', '-c', EDIT);
        // The first refreshes the index.
        await field.run('git', 'status');
        return () => timed(() => field.run('git', 'status'));
      }
      const box = await readyBox(field, column);
      const args = ['sandbox', command, box.branch, ...flags];
      await box.exec(['sh', '-c', EDIT]);
      const count = counted(JSON.parse(await field.run('ai', ...args, '--json')) as never);
      if (count !== 10) throw new Error(`${count} files have changed, not 10.`);
      return async () => {
        await box.exec(['sh', '-c', EDIT]);
        return timed(() => field.run('ai', ...args));
      };
    },
    targets: [
      {
        title: "CLI on Docker, less Node's start / `git status`",
        value: (m) => (m('docker', 'ai CLI') - m('docker', 'Node start')) / m('docker', 'git status'),
        atMost: 3,
      },
    ],
  };
}

export default withTenChanged('checkpoint', [], ({ files }: { files: number }) => files);
