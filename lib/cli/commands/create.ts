import { defineCommand, JSON_OPTION } from '../command.ts';
import { createInteractively } from '../creating.ts';
import { START_OPTIONS, settingsOf, YES_OPTION } from '../start-options.ts';
import { printSummary } from '../summary.ts';

export const command = defineCommand({
  usage: '<branch> [base]',
  completes: 'branch',
  options: {
    ...START_OPTIONS,
    ...YES_OPTION,
    ...JSON_OPTION,
  },
  async run([branch = '', base], options) {
    const created = await createInteractively({ branch, base, ...settingsOf(options) }, options);
    printSummary(created, created.reused ? 'exists and is running' : 'is ready', options.json);
  },
});
