import { backendOf } from '../backends/index.ts';
import type { Engine } from '../backends/types.ts';
import { ownerLabel } from '../lifecycle/plan.ts';
import type { Pass } from '../prune/pass.ts';
import { instanceOf, sandboxFolder } from '../records/record.ts';

/** Removes the volumes whose sandbox can no longer be restored. */
export async function pruneVolumes(pass: Pass, engine: Engine): Promise<void> {
  const { volumes } = backendOf(engine);
  if (!volumes) return;
  // Volumes first, since a record is written before its volumes are made.
  const names = await volumes.labelled(engine, ...ownerLabel(engine));
  const owned = pass.possibleOwners()?.map((record) => instanceOf(record).name);
  for (const name of names.filter((one) => owned && !owned.includes(one))) {
    await pass.drop('volume', name, () => volumes.remove(engine, { name, folder: sandboxFolder(name) }));
  }
}
