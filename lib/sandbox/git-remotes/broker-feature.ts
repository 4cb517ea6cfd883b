import { pipeline } from 'node:stream/promises';
import * as v from 'valibot';
import type { FeatureLink } from '../broker/features.ts';
import type { Link } from '../broker/link.ts';
import { longCall } from '../broker/long-call.ts';
import { Streamed } from '../channel/calls.ts';
import { lendObjects, readsHostStore } from '../git/lend.ts';
import { OBJECT_ID } from '../shared/git.ts';
import { rateLimit } from '../shared/rate-limit.ts';
import type { PushRequest, PushResult } from '../shared/remote-protocol.ts';
import { accessFor, isOnline, requireOnline, requirePush } from './access.ts';
import { fetchWanted, fromRemote, isLazy, listRefs, wantedSchema } from './fetch.ts';
import { readLfsObject } from './lfs.ts';
import { pushBranch, pushRefusal } from './push.ts';
import { remoteNamed } from './remote-list.ts';

const RATE = { atOnce: 16, perMinute: 6000 };

const name = v.pipe(v.string(), v.maxLength(1024));
const objectId = v.pipe(v.string(), v.regex(OBJECT_ID));
const listRequest = v.object({ remote: name, forPush: v.boolean() });
const fetchRequest = v.object({
  remote: name,
  wanted: v.pipe(v.array(v.tuple([objectId, wantedSchema])), v.nonEmpty()),
});
const pushRequest = v.object({
  remote: name,
  ref: name,
  commit: name,
  replaces: v.optional(objectId),
  dryRun: v.boolean(),
});
const lfsRequest = v.object({
  oid: v.pipe(objectId, v.length(64)),
  size: v.pipe(v.number(), v.safeInteger(), v.minValue(0)),
});

async function list(link: Link, request: v.InferOutput<typeof listRequest>, signal: AbortSignal): Promise<Streamed> {
  (request.forPush ? requirePush : requireOnline)(link.record);
  const access = await accessFor(link, signal);
  const refs = await listRefs(access, remoteNamed(access.config, request.remote));
  // A forge's list of every pull request can be longer than a reply.
  return new Streamed((stream) => stream.end(refs.join('\n')));
}

async function fetch(link: Link, request: v.InferOutput<typeof fetchRequest>, signal: AbortSignal): Promise<void> {
  const access = await accessFor(link, signal);
  const remote = remoteNamed(access.config, request.remote);
  const names = request.wanted.map(([, wanted]) => wanted);
  const lazy = isLazy(remote, names);
  if (!lazy) requireOnline(link.record);
  await fetchWanted(access, remote, names);
  if (readsHostStore(link.record)) return;
  // This sandbox has a copy of the history, which must keep stashed files out of its reach.
  const ids = request.wanted.map(([id]) => id);
  await lendObjects(link.record, link.channel, await fromRemote(access, remote, ids, lazy));
}

async function push(link: Link, request: PushRequest, signal: AbortSignal): Promise<PushResult> {
  requirePush(link.record);
  const refused = pushRefusal(request, link.record.branch);
  if (refused) return { refused, messages: '' };
  const [access] = await Promise.all([accessFor(link, signal), link.git.sync()]);
  return pushBranch(access, remoteNamed(access.config, request.remote), request);
}

async function lfs(link: Link, request: v.InferOutput<typeof lfsRequest>, signal: AbortSignal): Promise<Streamed> {
  const content = await readLfsObject(await accessFor(link, signal), { ...request, online: isOnline(link.record) });
  return new Streamed((stream) => pipeline(content, stream));
}

/** Lets git inside reach the repository's remotes, through git on the host. */
export function remotesLink(link: Link): FeatureLink {
  const gate = rateLimit('requests to remotes', RATE);
  return {
    insideServices: {
      'remote.list': longCall(gate, listRequest, list.bind(null, link)),
      'remote.fetch': longCall(gate, fetchRequest, fetch.bind(null, link)),
      'remote.push': longCall(gate, pushRequest, push.bind(null, link)),
      'remote.lfs': longCall(gate, lfsRequest, lfs.bind(null, link)),
    },
  };
}
