import { renameSync } from 'node:fs';
import { backendOf } from '../backends/index.ts';
import { unlessMissing } from '../shared/errors.ts';
import { deleteFolder } from '../state/delete-folder.ts';
import { statePath } from '../state/home.ts';
import { spareIn } from './spare.ts';

/** Removes a spare, unless a `create` has taken it. Of the two renames only one can succeed. */
export async function discardSpare(folder: string): Promise<void> {
  const spare = spareIn(folder);
  if (!spare) return deleteFolder(folder);
  const gone = statePath('spares', spare.plan.name);
  const ours = unlessMissing(() => {
    renameSync(folder, gone);
    return true;
  });
  if (!ours) return;
  await backendOf(spare.engine).remove(spare.engine, { name: spare.plan.name, folder: gone });
  await deleteFolder(gone);
}
