import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { PassThrough } from 'node:stream';
import * as v from 'valibot';
import type { Peer } from '../channel/calls.ts';
import { readFrame } from '../channel/frames.ts';
import { mirrorOf } from '../git/seed.ts';
import { oid } from '../git/sync/inside-state.ts';
import { SandboxError, unlessMissing } from '../shared/errors.ts';
import { type Git, NO_FETCH } from '../shared/git.ts';
import type { Unit } from '../shared/git-protocol.ts';

const ANSWER = { timeoutMs: 60_000 };
const STALL_MS = 300_000;

/** A git directory inside, and the host's that feeds it. */
export interface Destination {
  inside: Peer;
  unit: Unit;
  git: Git;
  signal?: AbortSignal;
}

/** Sends one pack of what `wants` reach and `haves` do not. */
export async function sendPack(
  { inside, unit, git, signal }: Destination,
  wants: string[],
  haves: string[],
): Promise<void> {
  const input = [...wants, ...(await git.existing(haves)).map((id) => `^${id}`), ''].join('\n');
  const packs = unlessMissing(() => readdirSync(join(git.gitDir, 'objects/pack'))) ?? [];
  const promisor = packs.some((name) => name.endsWith('.promisor'));
  const { stream } = await inside.open('remote.unpack', { unit, promisor }, ANSWER);
  const output = new PassThrough();
  const stalled = setTimeout(() => stream.destroy(), STALL_MS);
  // The broker takes the end of a client's stream for its leaving, and a pack shows its own end.
  output.on('data', () => stalled.refresh()).pipe(stream, { end: false });
  const args = ['pack-objects', '--quiet', '--revs', '--stdout', '--delta-base-offset', '--missing=allow-any'];
  try {
    const packing = git.run(args, { input, output, signal, env: NO_FETCH });
    const answered = readFrame(stream, 32 * 1024);
    const complaint = (await Promise.race([answered, packing.then(() => answered)])).data.toString().trim();
    if (complaint) {
      const hint = "Check that the sandbox's volume has room.";
      throw new SandboxError('SYNC_FAILED', `The sandbox could not take the host's objects: ${complaint}`, hint);
    }
  } finally {
    clearTimeout(stalled);
    output.destroy();
    stream.destroy();
  }
}

const lacking = v.object({ lacks: v.array(oid), has: v.array(oid) });

/** Makes sure that the sandbox has these objects, and all that they reach. */
export async function sendObjects(to: Destination, oids: string[]): Promise<void> {
  const { shallow } = mirrorOf(to.git.gitDir, {});
  const offered = new Set(oids);
  const answer = await to.inside.call('remote.lacks', { unit: to.unit, oids: [...offered], shallow }, ANSWER);
  const { lacks, has } = v.parse(lacking, answer);
  // It gets only what was offered, whatever it asks for.
  const wants = lacks.filter((id) => offered.has(id));
  if (wants.length > 0) await sendPack(to, wants, has);
}
