import { type RemovedRace, type RemoveRaceOptions, removeRace } from '../../sandbox/race/remove.ts';
import { printable } from '../../sandbox/shared/text.ts';
import { colors, print, printError } from '../output.ts';
import { withProgress } from '../progress.ts';

export async function removeAndShow(options: RemoveRaceOptions, json?: boolean): Promise<RemovedRace> {
  const result = await withProgress((operation) => removeRace({ ...options, ...operation }));
  const { removed, keptBranches, failures } = result;
  for (const failure of failures) printError(failure);
  if (json || (removed.length === 0 && failures.length > 0)) return result;
  const undo = removed.length > 0 ? ' `ai sandbox restore <branch>` brings one back for 14 days.' : '';
  print(
    `${colors.green('✓')} Removed ${removed.length} sandbox${removed.length === 1 ? '' : 'es'}.${colors.dim(undo)}`,
  );
  if (keptBranches.length > 0) print(`  Branches kept: ${printable(keptBranches.join(', '))}`);
  return result;
}
