import { sandboxLock } from '../lifecycle/locked.ts';
import { type BaseRecord, FOLDER_PREFIX } from '../records/record.ts';
import { flushRecord, readRecord } from '../records/store.ts';
import { keepSparesOf } from '../spare/pool.ts';
import { isLocked } from '../state/lock.ts';
import { BROKER_FEATURES, FOLDER_FEATURES } from './features.ts';
import { Link, notRunning } from './link.ts';
import { ensureKeeper } from './memory.ts';

/** What a start need not wait for comes this much later. */
const AFTER_START_MS = 100;

const links = new Map<string, Promise<Link<BaseRecord>>>();

export function linkCount(): number {
  return links.size;
}

export function existingLink(name: string): Promise<Link<BaseRecord> | undefined> {
  return Promise.resolve(links.get(name)).catch(() => undefined);
}

export async function closeLink(name: string): Promise<void> {
  await (await existingLink(name))?.close();
}

/** A repository keeps its spare only while it has a sandbox running. */
export async function discardUnusedSpares(): Promise<void> {
  const open = await Promise.all([...links.keys()].map(existingLink));
  await keepSparesOf(new Set(open.map((link) => link?.record.repo.commonDir)));
}

/** Whether a command is in the midst of starting it, and may have lost the broker that it began with. */
function isBeingStarted({ name, state }: BaseRecord): boolean {
  return state !== 'removing' && isLocked(sandboxLock(name));
}

function takeOn(name: string, running: boolean): Promise<Link<BaseRecord>> {
  const record = readRecord(name);
  const gitless = name.startsWith(FOLDER_PREFIX);
  if (!record || (running && record.state !== 'running' && !isBeingStarted(record)))
    throw notRunning(record ?? { branch: gitless ? undefined : name });
  const link = new Link(record, () => links.delete(name));
  const opening = link.open(gitless ? FOLDER_FEATURES : BROKER_FEATURES).then(
    () => link,
    async (error) => {
      await link.close();
      throw error;
    },
  );
  links.set(name, opening);
  return opening;
}

/** Takes on a sandbox that is about to start or, with `running`, one that should be running. */
export async function openLink(name: string, { running }: { running: boolean }): Promise<Link<BaseRecord>> {
  const link = await (links.get(name) ?? takeOn(name, running));
  // The record decides when sync begins, since the command that wrote it may be killed before it can say so.
  const record = running && !link.work && !name.startsWith(FOLDER_PREFIX) ? readRecord(name) : undefined;
  if (record?.state === 'running') {
    link.begin(record);
    setTimeout(() => {
      ensureKeeper();
      // It may have been removed by now.
      flushRecord(name).catch(() => {});
    }, AFTER_START_MS);
  }
  return link;
}
