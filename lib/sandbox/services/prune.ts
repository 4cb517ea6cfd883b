import type { Engine } from '../backends/types.ts';
import type { Pass } from '../prune/pass.ts';
import { scanRecords } from '../records/store.ts';
import { listVolumes, removeVolume } from './volumes.ts';

/** Removes the data of services whose sandbox can no longer be restored. */
export async function pruneServiceData(pass: Pass, engine: Engine): Promise<void> {
  // Volumes first, since a record is written before its volumes are made.
  const volumes = await listVolumes(engine);
  // A sandbox that `rm` or `restore` moves meanwhile is seen at least once.
  const stored = (['sandboxes', 'trash', 'sandboxes'] as const)
    .flatMap((place) => scanRecords(place))
    .filter(({ folder }) => !pass.gone.has(folder));
  // Any of them may belong to a sandbox whose record cannot be read.
  if (stored.some(({ record }) => !record)) return;
  for (const { name, id } of volumes) {
    if (stored.some(({ record }) => record?.id === id)) continue;
    await pass.drop('service-data', name, () => removeVolume(engine, name));
  }
}
