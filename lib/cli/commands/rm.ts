import { type Removed, removeSandbox } from '../../sandbox/lifecycle/remove.ts';
import { plural, printable, shellQuote } from '../../sandbox/shared/text.ts';
import { defineCommand, JSON_OPTION } from '../command.ts';
import { colors, print } from '../output.ts';
import { withProgress } from '../progress.ts';
import { ALL_OPTION, forEachSandbox, sandboxesNamed } from '../targets.ts';

const SHOWN_REFS = 5;

function show({ branch, branchDeleted, uncommitted, keptRefs }: Removed, dryRun: boolean | undefined): void {
  const work = uncommitted.length > 0 ? `, with ${plural(uncommitted.length, 'uncommitted file')}` : '';
  const what = printable(`the sandbox of ${branch}${branchDeleted ? ' and the branch' : ''}${work}`);
  const undo = printable(
    `${branchDeleted ? '' : 'The branch is kept. '}Undo within 14 days: ai sandbox restore ${shellQuote(branch)}`,
  );
  print(dryRun ? `Would remove ${what}.` : `${colors.green('✓')} Removed ${what}.\n  ${colors.dim(undo)}`);
  for (const ref of keptRefs.slice(0, SHOWN_REFS)) print(`  Kept on the host: ${printable(ref)}`);
  if (keptRefs.length > SHOWN_REFS) print(`  and ${keptRefs.length - SHOWN_REFS} more: git for-each-ref refs/sandbox`);
}

export const command = defineCommand({
  usage: '[branch…]',
  completes: 'sandbox',
  options: {
    ...ALL_OPTION,
    force: { type: 'boolean', short: 'f', help: 'Remove it even with uncommitted work' },
    'delete-branch': { type: 'boolean', help: 'Delete the branch too' },
    'dry-run': { type: 'boolean', short: 'n', help: 'Say what would be removed' },
    ...JSON_OPTION,
  },
  async run(branches, { all, force, json, 'delete-branch': deleteBranch, 'dry-run': dryRun }) {
    const records = await sandboxesNamed(branches, all);
    if (records.length === 0 && !json) return print('No sandboxes to remove.');
    // The folder that we run in may be one of those that go.
    process.chdir('/');
    return withProgress((operation) =>
      forEachSandbox(
        records,
        json,
        (record) => removeSandbox(record, { ...operation, force, deleteBranch, dryRun }),
        (removed) => show(removed, dryRun),
      ),
    );
  },
});
