import { diffSandbox } from '../../sandbox/review/diff.ts';
import { defineCommand, JSON_OPTION } from '../command.ts';
import { printJson } from '../output.ts';
import { page } from '../pager.ts';
import { withProgress } from '../progress.ts';
import { showDiff } from '../show-diff.ts';
import { sandboxNamed } from '../targets.ts';

export const command = defineCommand({
  usage: '<branch> [path…]',
  completes: 'sandbox',
  options: {
    stat: { type: 'boolean', help: 'List the files, without the patch' },
    committed: { type: 'boolean', help: 'Leave uncommitted work out' },
    base: { type: 'string', value: 'ref', help: "Compare with this, and not the sandbox's base" },
    'no-pager': { type: 'boolean', help: 'Print straight to the terminal' },
    ...JSON_OPTION,
  },
  async run([branch = '', ...paths], { stat, committed, base, json, 'no-pager': noPager }) {
    const record = await sandboxNamed(branch);
    const diff = await withProgress((operation) =>
      diffSandbox(record, { ...operation, committed, base, paths, patch: !stat }),
    );
    if (json) printJson(diff);
    else await page(showDiff(diff), record.repo, { wanted: !noPager });
  },
});
