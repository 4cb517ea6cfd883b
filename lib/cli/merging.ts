import type { SandboxRecord } from '../sandbox/records/record.ts';
import type { Flag } from '../sandbox/review/flags.ts';
import { type Merged, type MergeOptions, mergeSandbox } from '../sandbox/review/merge.ts';
import { plural, printable, shellQuote, someOf } from '../sandbox/shared/text.ts';
import { usageError } from './command.ts';
import { letGpgAsk } from './gpg-terminal.ts';
import { canPrompt, colors, confirm, errorColors, print, printJson, printNotice } from './output.ts';
import { withProgress } from './progress.ts';
import { flagLines } from './show-diff.ts';

const VERBS = { merge: 'Merged', squash: 'Squashed', rebase: 'Rebased' };

export function strategyOf({ squash, rebase }: { squash?: boolean; rebase?: boolean }): Merged['strategy'] {
  if (squash && rebase) throw usageError('Give --squash or --rebase, not both.');
  return squash ? 'squash' : rebase ? 'rebase' : 'merge';
}

export async function askAboutFlagged(flagged: Flag[], signal?: AbortSignal): Promise<boolean> {
  process.stderr.write(`${flagLines(flagged, errorColors).join('\n')}\n`);
  return canPrompt() && confirm('Merge all the same?', { signal });
}

export function showMerged({
  branch,
  into,
  strategy,
  merged,
  from,
  to,
  signed,
  leftOut,
  removed,
  branchDeleted,
  warnings,
}: Merged): void {
  const signatures = signed > 0 ? `, and signed ${plural(signed, 'commit')}` : '';
  const done = `${VERBS[strategy]} ${branch} ${strategy === 'rebase' ? 'onto' : 'into'} ${into} (${from.slice(0, 7)} → ${to.slice(0, 7)})${signatures}`;
  print(
    merged
      ? `${colors.green('✓')} ${printable(done)}`
      : printable(`Nothing to merge: ${into} has all that ${branch} has committed.`),
  );
  if (removed) {
    const what = `Removed the sandbox${branchDeleted ? ' and the branch' : ''}. Undo within 14 days: ai sandbox restore ${shellQuote(branch)}`;
    print(`  ${colors.dim(printable(what))}`);
  }
  if (leftOut.length > 0) printNotice(printable(`Uncommitted, and not merged: ${someOf(leftOut)}.`));
  for (const warning of warnings) printNotice(printable(warning));
}

/** Merges with progress on stderr, asks about flagged files where there is someone to ask, and prints the result. */
export async function mergeAndShow(record: SandboxRecord, options: MergeOptions, json?: boolean): Promise<Merged> {
  letGpgAsk();
  // The folder that we run in may be the one that goes.
  process.chdir('/');
  const merged = await withProgress((operation) =>
    mergeSandbox(record, {
      ...options,
      ...operation,
      acceptFlagged: options.acceptFlagged || ((flagged) => askAboutFlagged(flagged, operation.signal)),
    }),
  );
  if (json) printJson(merged);
  else showMerged(merged);
  return merged;
}
