import { plural, printable } from '../../sandbox/shared/text.ts';
import { signBranch } from '../../sandbox/signing/sign-branch.ts';
import { defineCommand, JSON_OPTION } from '../command.ts';
import { letGpgAsk } from '../gpg-terminal.ts';
import { colors, print, printJson } from '../output.ts';
import { withProgress } from '../progress.ts';
import { sandboxNamed } from '../targets.ts';

export const command = defineCommand({
  usage: '<branch>',
  completes: 'sandbox',
  options: JSON_OPTION,
  async run([name = ''], { json }) {
    const record = await sandboxNamed(name);
    letGpgAsk();
    const { signed, from, to } = await withProgress((operation) => signBranch(record, operation));
    const branch = printable(record.branch);
    if (json) printJson({ branch: record.branch, signed, from, to });
    else if (signed === 0)
      print(`Nothing to sign: each commit of ${branch} is signed, or is on another branch or tag too.`);
    else
      print(
        `${colors.green('✓')} Signed ${plural(signed, 'commit')} of ${branch} (${from.slice(0, 7)} → ${to.slice(0, 7)})`,
      );
  },
});
