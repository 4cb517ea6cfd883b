import { createReadStream } from 'node:fs';
import { posix } from 'node:path';
import { isRunUnderWay } from '../agents/logs.ts';
import { workerOf } from '../broker/client.ts';
import { execInSandbox } from '../exec/collect.ts';
import { syncSandbox } from '../lifecycle/sync.ts';
import type { Operation } from '../progress.ts';
import { currentRecord } from '../records/current.ts';
import { branchRef, type SandboxRecord } from '../records/record.ts';
import { SandboxError, toSandboxError } from '../shared/errors.ts';
import { INSIDE } from '../shared/layout.ts';
import { shellQuote } from '../shared/text.ts';
import { saveCheckpoint } from './checkpoint.ts';
import { type Checkpoint, packName, publicPart, readLedger, type Stored, storePath, withCheckpoints } from './store.ts';

export interface RollbackOptions extends Operation {
  /** Defaults to the latest checkpoint, which after a rollback is the one that undoes it. */
  id?: number;
}

export interface RolledBack {
  branch: string;
  restored: Checkpoint;
  /** How the sandbox stood just before. */
  undo: Checkpoint;
}

function choose(record: SandboxRecord, id: number | undefined): Stored {
  const { checkpoints } = readLedger(record);
  const found = checkpoints.findLast((one) => id === undefined || one.id === id);
  if (found) return found;
  const command = `ai sandbox checkpoint ${shellQuote(record.branch)}`;
  const hint =
    checkpoints.length > 0 ? `\`${command} --list\` shows those that it has.` : `Take one with \`${command}\`.`;
  throw new SandboxError(
    'CHECKPOINT_NOT_FOUND',
    `${record.branch} has no checkpoint${id === undefined ? '' : ` ${id}`}.`,
    hint,
  );
}

/** Gives the sandbox a checkpoint's objects, which changes none of its files or refs. */
async function load(record: SandboxRecord, { id, parts }: Stored, signal?: AbortSignal): Promise<void> {
  for (const [at, { unit }] of parts.entries()) {
    const argv = [
      'git',
      `--git-dir=${posix.join(INSIDE.git, unit)}`,
      `--work-tree=${INSIDE.workspace}`,
      'index-pack',
      '--stdin',
    ];
    const stdin = createReadStream(storePath(record, packName(id, at)));
    const { exitCode, stderr } = await execInSandbox(record, { argv, stdin, signal, bare: true });
    if (exitCode === 0) continue;
    const message = `Checkpoint ${id} could not be loaded: ${stderr.trim().slice(-500)}`;
    throw new SandboxError(
      'ROLLBACK_FAILED',
      message,
      'Nothing was changed. Check that the disk has room, or choose another.',
    );
  }
}

async function restore(record: SandboxRecord, options: RollbackOptions): Promise<RolledBack> {
  const chosen = choose(record, options.id);
  await load(record, chosen, options.signal);
  const undo = await saveCheckpoint(
    record,
    'rollback',
    { ...options, message: `Before the rollback to ${chosen.id}` },
    chosen,
  );
  options.signal?.throwIfAborted();
  const parts = chosen.parts.map((part) => ({ ...part, ownRef: part.unit ? undefined : branchRef(record) }));
  // One call, which the sandbox finishes even if this process is killed.
  await workerOf(record)
    .call('checkpoint.restore', { parts })
    .catch((error) => {
      const command = `ai sandbox rollback ${shellQuote(record.branch)}`;
      const hint = `Mend that and run \`${command} ${chosen.id}\`, or go back with \`${command} ${undo.id}\`.`;
      throw new SandboxError('ROLLBACK_FAILED', `The rollback did not finish: ${toSandboxError(error).message}`, hint);
    });
  return { branch: record.branch, restored: publicPart(chosen), undo };
}

/** Puts HEAD, the index and the files back as a checkpoint has them, after taking one of how they are. */
export async function rollBackTo(sandbox: SandboxRecord, options: RollbackOptions = {}): Promise<RolledBack> {
  const { signal, onProgress } = options;
  choose(currentRecord(sandbox), options.id);
  // The commits that the branch is about to lose are then kept on the host.
  await syncSandbox(sandbox, { signal, onProgress });
  const record = currentRecord(sandbox);
  if (await isRunUnderWay(record)) {
    const hint = `Stop it first: run \`ai sandbox agent ${shellQuote(record.branch)}\` and press Ctrl-C.`;
    throw new SandboxError('AGENT_BUSY', `A headless agent is still at work in ${record.branch}.`, hint);
  }
  const result = await withCheckpoints(record, () => restore(record, options), options);
  const { message, hint } = await syncSandbox(record);
  if (message) onProgress?.({ type: 'notice', message: `${message} ${hint}` });
  return result;
}
