import { createHash } from 'node:crypto';
import { createWriteStream, existsSync, mkdirSync } from 'node:fs';
import { pipeline } from 'node:stream/promises';
import { workerOf } from '../broker/client.ts';
import { whenRunning } from '../exec/when-running.ts';
import { readSyncRecord } from '../git/sync/status.ts';
import type { Operation } from '../progress.ts';
import { currentRecord } from '../records/current.ts';
import { branchRef, type SandboxRecord } from '../records/record.ts';
import type { Part, SavedPart, SaveRequest } from '../shared/checkpoint-protocol.ts';
import { SandboxError, toSandboxError } from '../shared/errors.ts';
import { OBJECT_ID } from '../shared/git.ts';
import {
  type Checkpoint,
  packName,
  publicPart,
  readLedger,
  type Stored,
  saveLedger,
  storePath,
  unexpired,
  withCheckpoints,
} from './store.ts';

// The sandbox reads and writes its own files. On the host, an agent that swapped a folder for a symlink at the right
// moment would have the host's files saved, and handed to it by the next rollback.

const MAX_PACK_BYTES = 4 * 1024 ** 3;
const STALL_MS = 120_000;

export interface CheckpointOptions extends Operation {
  message?: string;
}

function failed({ branch }: SandboxRecord, why: string): SandboxError {
  const hint = 'Have git ignore what is huge or unreadable, and check that `git status` works in the sandbox.';
  return new SandboxError('CHECKPOINT_FAILED', `No checkpoint of ${branch} was taken: ${why}`, hint);
}

/** Passes a pack on, and throws unless it ends in its own checksum: a git that dies just ends its output. */
async function* wholePack(
  record: SandboxRecord,
  chunks: AsyncIterable<Buffer>,
  oid: string,
  stall: NodeJS.Timeout,
): AsyncIterable<Buffer> {
  const hash = createHash(oid.length === 64 ? 'sha256' : 'sha1');
  let [size, tail] = [0, Buffer.alloc(0)];
  for await (const chunk of chunks) {
    stall.refresh();
    size += chunk.length;
    if (size > MAX_PACK_BYTES) throw failed(record, 'its uncommitted files take over 4 GiB.');
    const held = Buffer.concat([tail, chunk]);
    tail = held.subarray(-oid.length / 2);
    hash.update(held.subarray(0, held.length - tail.length));
    yield chunk;
  }
  if (!hash.digest().equals(tail)) throw failed(record, 'git in the sandbox could not pack its files.');
}

async function savePart(
  record: SandboxRecord,
  request: SaveRequest,
  file: string,
  signal?: AbortSignal,
): Promise<SavedPart | undefined> {
  const { result, stream } = await workerOf(record).open<Partial<SavedPart> | null>('checkpoint.save', request);
  const stall = setTimeout(() => stream.destroy(), STALL_MS);
  try {
    if (!result && request.unit) return undefined;
    const manifest = String(result?.manifest);
    if (!result || !OBJECT_ID.test(manifest)) throw failed(record, 'the sandbox gave a malformed answer.');
    const output = createWriteStream(file, { mode: 0o600, flush: true });
    await pipeline(wholePack(record, stream, manifest, stall), output, { signal });
    const skipped = Array.isArray(result.skipped)
      ? result.skipped.slice(0, 20).map((path) => String(path).slice(0, 500))
      : [];
    return {
      manifest,
      head: OBJECT_ID.test(String(result.head)) ? String(result.head) : null,
      files: Number(result.files) || 0,
      skipped,
    };
  } finally {
    clearTimeout(stall);
    stream.destroy();
  }
}

/** The caller holds the lock, and the sandbox runs. `before` is the checkpoint that is about to be restored. */
export async function saveCheckpoint(
  record: SandboxRecord,
  kind: Checkpoint['kind'],
  { message = '', signal }: CheckpointOptions,
  before?: Stored,
): Promise<Checkpoint> {
  const { lastId, checkpoints } = readLedger(record);
  const id = lastId + 1;
  const project = { ownRef: branchRef(record), kept: readSyncRecord(record).agreed ?? record.start.commit };
  const saved: (Part & SavedPart)[] = [];
  if (!existsSync(storePath(record))) mkdirSync(storePath(record), { mode: 0o700 });
  for (const part of [{ unit: '', path: '' }, ...record.submodules]) {
    const request = {
      ...part,
      ...(!part.unit && project),
      before: before?.parts.find(({ unit }) => unit === part.unit)?.manifest,
    };
    const result = await savePart(record, request, storePath(record, packName(id, saved.length)), signal).catch(
      (error) => {
        const { code, message: why } = toSandboxError(error);
        throw code === 'COMMAND_FAILED' ? failed(record, why) : error;
      },
    );
    if (result) saved.push({ ...part, ...result });
  }
  const checkpoint: Stored = {
    id,
    createdAt: new Date().toISOString(),
    kind,
    message: message.slice(0, 1000),
    head: saved[0]?.head ?? null,
    files: saved.reduce((sum, { files }) => sum + files, 0),
    skipped: saved.flatMap(({ skipped }) => skipped),
    parts: saved.map(({ unit, path, manifest }) => ({ unit, path, manifest })),
  };
  // The one that is being restored must still be there if the rollback has to be run again.
  const all = [...checkpoints, checkpoint];
  const staying = unexpired(all);
  saveLedger(record, { lastId: id, checkpoints: all.filter((one) => staying.includes(one) || one.id === before?.id) });
  return publicPart(checkpoint);
}

/** Saves HEAD, the index, and the tracked and untracked files. It changes nothing in the sandbox, but starts it. */
export async function takeCheckpoint(
  sandbox: SandboxRecord,
  options: CheckpointOptions = {},
  kind: Checkpoint['kind'] = 'manual',
): Promise<Checkpoint> {
  const record = currentRecord(sandbox);
  return whenRunning(
    record,
    () => withCheckpoints(record, () => saveCheckpoint(record, kind, options), options),
    options,
  );
}

/** A failure is a notice, since the agent may be the one to mend what caused it. */
export async function checkpointBeforeRun(
  record: SandboxRecord,
  title: string,
  { signal, onProgress }: Operation,
): Promise<void> {
  try {
    await takeCheckpoint(record, { signal, onProgress, message: `Before a run of ${title}` }, 'agent');
  } catch (error) {
    signal?.throwIfAborted();
    const { message, hint } = toSandboxError(error);
    onProgress?.({ type: 'notice', message: `${message} ${hint}` });
  }
}
