import { type Duplex, PassThrough } from 'node:stream';
import * as v from 'valibot';
import type { Peer } from '../channel/calls.ts';
import { readFrame } from '../channel/frames.ts';
import { shallowOf } from '../git/mirror.ts';
import { oid } from '../git/sync/inside-state.ts';
import { SandboxError } from '../shared/errors.ts';
import { type Git, NO_FETCH } from '../shared/git.ts';
import type { Unit } from '../shared/git-protocol.ts';

const ANSWER = { timeoutMs: 60_000 };
const STALL_MS = 300_000;
/** How much of a pack is held for a sandbox that is still starting. */
const AHEAD_BYTES = 16 * 1024 ** 2;

/** A git directory inside, and the host's that feeds it. */
export interface Destination {
  inside: Peer;
  unit: Unit;
  git: Git;
  signal?: AbortSignal;
}

async function pour(pack: PassThrough, packing: Promise<unknown>, stream: Duplex): Promise<void> {
  const stalled = setTimeout(() => stream.destroy(), STALL_MS);
  // The broker takes the end of a client's stream for its leaving, and a pack shows its own end.
  pack.on('data', () => stalled.refresh()).pipe(stream, { end: false });
  try {
    const answered = readFrame(stream, 32 * 1024);
    const complaint = (await Promise.race([answered, packing.then(() => answered)])).data.toString().trim();
    if (complaint) {
      const hint = "Check that the sandbox's volume has room.";
      throw new SandboxError('SYNC_FAILED', `The sandbox could not take the host's objects: ${complaint}`, hint);
    }
  } finally {
    clearTimeout(stalled);
    stream.destroy();
  }
}

/** Sends one pack of what `wants` reach and `haves` do not. It is made at once, and sent when the sandbox is `ready`. */
export async function sendPack(
  { inside, unit, git, signal }: Destination,
  wants: string[],
  haves: string[],
  ready?: Promise<unknown>,
): Promise<void> {
  const had = new Set(await git.existing(haves));
  if (wants.every((id) => had.has(id))) return;
  const input = [...wants, ...[...had].map((id) => `^${id}`), ''].join('\n');
  const promisor = git.hasPromisorPacks();
  const output = new PassThrough({ readableHighWaterMark: ready && AHEAD_BYTES });
  const done = new AbortController();
  const args = ['pack-objects', '--quiet', '--revs', '--stdout', '--delta-base-offset', '--missing=allow-any'];
  const packing = git.run(args, {
    input,
    output,
    signal: AbortSignal.any([done.signal, signal ?? done.signal]),
    env: NO_FETCH,
  });
  packing.catch(() => {});
  try {
    await ready;
    const { stream } = await inside.open('remote.unpack', { unit, promisor }, ANSWER);
    await pour(output, packing, stream);
  } finally {
    done.abort();
    output.destroy();
  }
}

const lacking = v.object({ lacks: v.array(oid), has: v.array(oid) });

/** Makes sure that the sandbox has these objects, and all that they reach. */
export async function sendObjects(to: Destination, oids: string[]): Promise<void> {
  const shallow = shallowOf(to.git.gitDir);
  const offered = new Set(oids);
  const answer = await to.inside.call('remote.lacks', { unit: to.unit, oids: [...offered], shallow }, ANSWER);
  const { lacks, has } = v.parse(lacking, answer);
  // It gets only what was offered, whatever it asks for.
  const wants = lacks.filter((id) => offered.has(id));
  if (wants.length > 0) await sendPack(to, wants, has);
}
