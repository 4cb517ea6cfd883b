import { restoreSandbox } from '../../sandbox/lifecycle/restore.ts';
import { locate } from '../../sandbox/records/locate.ts';
import { defineCommand, JSON_OPTION } from '../command.ts';
import { withProgress } from '../progress.ts';
import { printSummary } from '../summary.ts';

export const command = defineCommand({
  usage: '<branch>',
  completes: 'removed',
  options: JSON_OPTION,
  async run([branch = ''], { json }) {
    const place = await locate('.');
    printSummary(await withProgress((operation) => restoreSandbox(place, branch, operation)), 'is restored', json);
  },
});
