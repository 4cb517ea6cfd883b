import { randomBytes } from 'node:crypto';
import { posix } from 'node:path';
import { backendOf } from '../backends/index.ts';
import type { Plan } from '../backends/types.ts';
import { tellBroker } from '../broker/client.ts';
import type { Operation } from '../progress.ts';
import type { BaseRecord } from '../records/record.ts';
import { allSettled } from '../shared/concurrency.ts';
import { INSIDE } from '../shared/layout.ts';
import { makePrivateFolder, statePath } from '../state/home.ts';
import { itemsOf, notSent, openReceiver, type Parcel, pointerItem, sendToReceiver, textItem } from './parcel.ts';
import { type Copy, remotePlanOf } from './plan.ts';

const MAX_SHARE_MIB = 32;

function parcelOf({ source, target, how }: Copy, { onProgress }: Operation): Parcel {
  const items = itemsOf(source, how === 'missing' ? MAX_SHARE_MIB * 1024 ** 2 : undefined);
  if (items) return { target, how, items };
  if (how !== 'missing') throw notSent(`${source} is too large.`);
  onProgress?.({
    type: 'notice',
    message: `${source} is over ${MAX_SHARE_MIB} MiB, so it is not copied to ${target}.`,
  });
  return { target, how, items: [] };
}

/** Starts a plan on a remote engine, and sends what it would have mounted. */
export async function startRemote(record: BaseRecord, local: Plan, operation: Operation): Promise<void> {
  // New at each start, so that the worker never starts from the files of an earlier one.
  const ready = `ready-${randomBytes(4).toString('hex')}`;
  const { plan, copies } = remotePlanOf(local, posix.join(INSIDE.control, ready));
  // Each list of alternates must name folders that exist, though the objects come into the git directory itself.
  const stores = local.mounts.filter(({ target }) => posix.dirname(target) === INSIDE.objects);
  const pack = async (): Promise<Parcel[]> => [
    ...copies.map((copy) => parcelOf(copy, operation)),
    ...stores.map(({ target }): Parcel => ({ target, how: 'write', items: [] })),
    { target: INSIDE.workspace, how: 'missing', items: [pointerItem('', '')] },
    { target: INSIDE.control, how: 'write', items: [textItem(ready, '')] },
  ];
  // By this, `prune` knows to look at the engine when no sandbox on it is left.
  makePrivateFolder(statePath(record.engine.backend));
  const starting = backendOf(record.engine).start(
    record.engine,
    { ...plan, firstStart: record.state === 'creating' },
    operation,
  );
  const [, , parcels] = await allSettled([starting, tellBroker('expect', record), pack()]);
  const stream = await openReceiver(record, operation);
  // The channel opens while the files travel. The caller waits for it, and hears of any failure.
  tellBroker('reach', record).catch(() => {});
  await sendToReceiver(record, stream, parcels, operation);
}
