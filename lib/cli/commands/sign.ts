import { execFileSync } from 'node:child_process';
import { isatty } from 'node:tty';
import { plural, printable } from '../../sandbox/shared/text.ts';
import { signBranch } from '../../sandbox/signing/sign-branch.ts';
import { defineCommand, JSON_OPTION } from '../command.ts';
import { colors, print, printJson } from '../output.ts';
import { withProgress } from '../progress.ts';
import { sandboxNamed } from '../targets.ts';

export const command = defineCommand({
  usage: '<branch>',
  completes: 'sandbox',
  options: JSON_OPTION,
  async run([name = ''], { json }) {
    const record = await sandboxNamed(name);
    // Without it, gpg cannot ask for a passphrase on this terminal.
    if (isatty(0)) process.env.GPG_TTY ||= execFileSync('tty', { stdio: ['inherit', 'pipe'], encoding: 'utf8' }).trim();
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
