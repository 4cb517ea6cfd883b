import { join } from 'node:path';
import { tellBroker, workerOf } from '../broker/client.ts';
import type { FeatureContext } from '../features.ts';
import { updateCopiedStore } from '../git/copied-store.ts';
import { repairWorktree, requireRepository } from '../git/repair.ts';
import { pointerInode } from '../git/worktree.ts';
import { readHostGitConfig } from '../gitconfig/host-config.ts';
import type { Operation } from '../progress.ts';
import type { SandboxRecord } from '../records/record.ts';
import { saveRecord } from '../records/store.ts';
import { Git } from '../shared/git.ts';
import { makeFolders } from './control-files.ts';
import { halt } from './halt.ts';
import { launch, markRunning } from './launch.ts';
import { withSandbox } from './locked.ts';
import { configOf, imageFor, preflight, type Setup } from './preflight.ts';
import { isRunning, requireWhole } from './running.ts';
import { linkTasks } from './tasks-share.ts';
import { type Check, verify } from './verify.ts';

export interface Started {
  record: SandboxRecord;
  checks: Check[];
}

/** A setup whose image is ready. */
export type Ready = Setup & { image?: string; context: FeatureContext };

export async function contextOf(record: SandboxRecord, { signal, onProgress }: Operation): Promise<FeatureContext> {
  requireRepository(record);
  return { signal, onProgress, hostGitConfig: await readHostGitConfig(record.repo.commonDir) };
}

/** Reads today's settings for a sandbox that exists, and builds its image. It changes nothing of the sandbox. */
export async function getReady(
  record: SandboxRecord,
  operation: Operation & { refresh?: boolean; anyEngine?: boolean },
): Promise<Ready> {
  const context = { ...(await contextOf(record, operation)), refresh: operation.refresh };
  const config = await configOf(record.repo, record.options);
  const setup = await preflight(record.repo, config, context, operation.anyEngine ? undefined : record.engine);
  return { ...setup, context, image: await imageFor(setup, context) };
}

/** Starts a sandbox in which nothing of value runs. The caller holds its lock. */
export async function startStopped(stopped: SandboxRecord, operation: Operation, ready?: Ready): Promise<Started> {
  const { config, engine, image, copiedUnits, runtimes, context } = ready ?? (await getReady(stopped, operation));
  operation.onProgress?.({ type: 'step', message: `Starting ${stopped.branch} on ${engine.backend}` });
  // An interrupted start may have left an instance running.
  await halt(stopped, 'stop');
  const record: SandboxRecord = { ...stopped, config, engine, image, copiedUnits, state: 'stopped' };
  await repairWorktree(record, context.hostGitConfig, operation);
  for (const unit of copiedUnits) {
    const kept = await new Git(join(record.repo.commonDir, unit)).refs(record.keptPrefix);
    await updateCopiedStore(record.repo, unit, Object.values(kept));
  }
  makeFolders(record);
  linkTasks(record);
  saveRecord(Object.assign(record, { pointerInode: pointerInode(record), removed: undefined }));
  try {
    await launch(record, context);
    if (engine.remote) await (await import('../remote/fill.ts')).refillIfLost(record, context);
    await workerOf(record).call('git.recover', {});
    const checks = await verify(record, runtimes, context);
    const running = await markRunning(record);
    await tellBroker('sync', running);
    return { record: running, checks };
  } catch (error) {
    await halt(record, 'stop').catch(() => {});
    throw error;
  }
}

/** Starts a sandbox with today's settings, unless it is running. */
export function startSandbox(sandbox: SandboxRecord, operation: Operation = {}): Promise<Started> {
  return withSandbox(sandbox, operation, async (record) => {
    requireWhole(record);
    return (await isRunning(record)) ? { record, checks: [] } : startStopped(record, operation);
  });
}
