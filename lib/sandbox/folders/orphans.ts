import { openLink } from '../broker/links.ts';
import { ensureKeeper } from '../broker/memory.ts';
import { folderNames, folderRecords, isOrphan, readFolderRecord } from './record.ts';

/** The engine's client outlives an owner that is killed during the start, and may yet make the container. */
const START_GRACE_MS = 5000;
const RETRY_MS = 60_000;

const due = new Map<string, { at: number; failed?: boolean }>();

async function reap(name: string): Promise<void> {
  due.set(name, { at: Number.POSITIVE_INFINITY });
  try {
    const { endFolderSandbox } = await import('./end.ts');
    await endFolderSandbox(name, { onProgress: ({ message }) => console.error(message) });
    due.delete(name);
  } catch (error) {
    console.error(error);
    due.set(name, { at: Date.now() + RETRY_MS, failed: true });
  }
}

/** The broker's round: removes each sandbox whose owner has died. Gives whether any still needs the broker. */
export function reapOrphans(): boolean {
  const names = folderNames();
  const orphans = names.filter(isOrphan);
  if (orphans.length < names.length) ensureKeeper();
  for (const name of orphans) {
    if (!due.has(name))
      due.set(name, { at: Date.now() + (readFolderRecord(name)?.state === 'creating' ? START_GRACE_MS : 0) });
    if (Date.now() >= (due.get(name)?.at ?? 0)) void reap(name);
  }
  // One whose engine is down is left to the next broker, or to `prune`.
  return names.some((name) => !due.get(name)?.failed);
}

/** For a broker that takes over from one that was killed. */
export async function resumeFolderSandboxes(): Promise<void> {
  const running = folderRecords().filter(({ name, state }) => state === 'running' && !isOrphan(name));
  await Promise.allSettled(running.map(async ({ name }) => openLink(name, { running: true })));
}
