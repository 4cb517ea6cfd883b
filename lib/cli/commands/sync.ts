import { syncSandbox } from '../../sandbox/lifecycle/sync.ts';
import { SandboxError } from '../../sandbox/shared/errors.ts';
import { printable } from '../../sandbox/shared/text.ts';
import { defineCommand, JSON_OPTION, usageError } from '../command.ts';
import { colors, print, printJson } from '../output.ts';
import { withProgress } from '../progress.ts';
import { sandboxNamed } from '../targets.ts';

export const command = defineCommand({
  usage: '<branch>',
  completes: 'sandbox',
  options: {
    adopt: { type: 'boolean', help: "Bring work from another branch or a detached HEAD onto the sandbox's own" },
    keep: {
      type: 'string',
      value: 'side',
      choices: ['host', 'sandbox'],
      help: 'Where both sides moved the branch, take the tip of `host` or `sandbox`',
    },
    ...JSON_OPTION,
  },
  async run([branch = ''], { adopt, keep, json }) {
    if (keep !== undefined && keep !== 'host' && keep !== 'sandbox')
      throw usageError('--keep takes `host` or `sandbox`.');
    const record = await sandboxNamed(branch);
    const {
      state,
      message = '',
      hint = '',
    } = await withProgress((operation) => syncSandbox(record, { ...operation, adopt, keep }));
    if (state !== 'synced') throw new SandboxError('UNSYNCED_WORK', message, hint);
    if (json) printJson({ branch: record.branch, sync: state });
    else print(`${colors.green('✓')} ${printable(record.branch)} is in sync`);
  },
});
