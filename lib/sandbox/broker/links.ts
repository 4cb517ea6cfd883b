import { readRecord } from '../records/store.ts';
import { Link, notRunning } from './link.ts';

const links = new Map<string, Promise<Link>>();

export function linkCount(): number {
  return links.size;
}

export function existingLink(name: string): Promise<Link | undefined> {
  return Promise.resolve(links.get(name)).catch(() => undefined);
}

export async function closeLink(name: string): Promise<void> {
  await (await existingLink(name))?.close();
}

/** Takes on a sandbox that is about to start or, with `running`, one that its record says is running. */
export function openLink(name: string, { running }: { running: boolean }): Promise<Link> {
  const known = links.get(name);
  if (known) return known;
  const record = readRecord(name);
  if (!record || (running && record.state !== 'running')) throw notRunning(record ?? { branch: name });
  const link = new Link(record, () => links.delete(name));
  const opening = link.open().then(
    () => {
      if (running) link.begin(record);
      return link;
    },
    async (error) => {
      await link.close();
      throw error;
    },
  );
  links.set(name, opening);
  return opening;
}
