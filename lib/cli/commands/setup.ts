import { printable } from '../../sandbox/shared/text.ts';
import { setUpAgain } from '../../sandbox/workspace/setup.ts';
import { defineCommand, JSON_OPTION } from '../command.ts';
import { colors, print, printJson } from '../output.ts';
import { withProgress } from '../progress.ts';
import { sandboxNamed } from '../targets.ts';

export const command = defineCommand({
  usage: '<branch>',
  completes: 'sandbox',
  options: JSON_OPTION,
  async run([typed = ''], { json }) {
    const record = await sandboxNamed(typed);
    const commands = await withProgress((operation) => setUpAgain(record, operation));
    const none = commands.length === 0 ? '; it has no lockfile and no workspace.setup, so no command ran' : '';
    if (json) printJson({ branch: record.branch, commands });
    else print(`${colors.green('✓')} ${colors.bold(printable(record.branch))} is set up${none}`);
  },
});
