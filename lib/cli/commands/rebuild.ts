import { rebuildSandbox } from '../../sandbox/lifecycle/rebuild.ts';
import { defineCommand, JSON_OPTION } from '../command.ts';
import { withProgress } from '../progress.ts';
import { START_OPTIONS, settingsOf } from '../start-options.ts';
import { printSummary } from '../summary.ts';
import { sandboxNamed } from '../targets.ts';

export const command = defineCommand({
  usage: '<branch>',
  completes: 'sandbox',
  options: {
    refresh: { type: 'boolean', help: 'Take new versions of the base image, the packages and the agents' },
    ...START_OPTIONS,
    ...JSON_OPTION,
  },
  async run([branch = ''], options) {
    const record = await sandboxNamed(branch);
    const asked = { refresh: options.refresh, ...settingsOf(options) };
    printSummary(
      await withProgress((operation) => rebuildSandbox(record, { ...operation, ...asked })),
      'is rebuilt',
      options.json,
    );
  },
});
