import type { Peer } from '../channel/calls.ts';
import type { SandboxRecord } from '../records/record.ts';
import { sendObjects } from '../remote/objects.ts';
import { Git } from '../shared/git.ts';
import { updateCopiedStore } from './copied-store.ts';

/** Whether the sandbox reads the host's own store, and so has each object as soon as the host does. */
export function readsHostStore({ engine, copiedUnits }: SandboxRecord): boolean {
  return !engine.remote && !copiedUnits.includes('');
}

/** Lets a running sandbox read these objects of the host's, and all that they reach. */
export async function lendObjects(record: SandboxRecord, inside: Peer, oids: string[]): Promise<void> {
  if (readsHostStore(record)) return;
  if (record.engine.remote) await sendObjects({ inside, unit: '', git: new Git(record.repo.commonDir) }, oids);
  else await updateCopiedStore(record.repo, '', oids);
}
