import type { Engine } from '../backends/types.ts';
import type { Pass } from '../prune/pass.ts';
import { listVolumes, removeVolume } from './volumes.ts';

/** Removes the data of services whose sandbox can no longer be restored. */
export async function pruneServiceData(pass: Pass, engine: Engine): Promise<void> {
  // Volumes first, since a record is written before its volumes are made.
  const volumes = await listVolumes(engine);
  const owners = pass.possibleOwners();
  if (!owners) return;
  for (const { name, id } of volumes) {
    if (owners.some((record) => record.id === id)) continue;
    await pass.drop('service-data', name, () => removeVolume(engine, name));
  }
}
