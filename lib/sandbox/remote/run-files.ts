import { rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import * as v from 'valibot';
import { KEPT_SEGMENTS, RUN_FOLDER, STATUS_FILE } from '../agents/run-log.ts';
import type { BrokerFeature } from '../broker/features.ts';
import type { Peer } from '../channel/calls.ts';
import { foldersOf, type SandboxRecord } from '../records/record.ts';
import { writeAtomic } from '../shared/atomic-write.ts';
import { namesIn } from '../shared/errors.ts';
import { INSIDE } from '../shared/layout.ts';
import { makePrivateFolder } from '../state/home.ts';

const Files = v.pipe(v.array(v.tuple([v.string(), v.nullable(v.string())])), v.maxLength(2 * KEPT_SEGMENTS));
const NAME = /^\w[\w.-]{0,120}\.(log|json)$/;

async function copy(record: SandboxRecord, inside: Peer): Promise<void> {
  const folder = join(foldersOf(record).home, RUN_FOLDER);
  const had = namesIn(folder).filter((name) => NAME.test(name));
  const sizeOf = (name: string): number | undefined => statSync(join(folder, name), { throwIfNoEntry: false })?.size;
  // Segments only grow, so their size tells whether they have changed.
  const sizes = Object.fromEntries(had.filter((name) => name.endsWith('.log')).map((name) => [name, sizeOf(name)]));
  const request = { folder: `${INSIDE.home}/${RUN_FOLDER}`, first: STATUS_FILE, sizes };
  const answer = await inside.call('remote.readLogs', request, { timeoutMs: 60_000 });
  const files = new Map(v.parse(Files, answer).filter(([name]) => NAME.test(name)));
  for (const [name, base64] of files) {
    if (base64 !== null) writeAtomic(join(makePrivateFolder(folder), name), Buffer.from(base64, 'base64'));
  }
  for (const name of had) if (!files.has(name)) rmSync(join(folder, name), { force: true });
}

const turns = new WeakMap<Peer, Promise<void>>();

/**
 * Copies a remote sandbox's run log to where a local one's is, so that it can be read when the sandbox is stopped. A
 * failure leaves the last copy. Only the broker calls it, one at a time, so that an older copy never wins.
 */
export function copyRunFiles(record: SandboxRecord, inside: Peer): Promise<void> {
  const turn = Promise.resolve(turns.get(inside)).then(() => copy(record, inside).catch(() => {}));
  turns.set(inside, turn);
  return turn;
}

export const runFilesLink: BrokerFeature = (link) =>
  link.record.engine.remote ? { services: { 'run.copy': () => copyRunFiles(link.record, link.channel) } } : {};
