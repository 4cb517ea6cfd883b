import { rmSync, writeFileSync } from 'node:fs';
import { configOf } from '../lifecycle/preflight.ts';
import { startSandbox } from '../lifecycle/start.ts';
import type { Check } from '../lifecycle/verify.ts';
import type { Operation } from '../progress.ts';
import type { SandboxRecord } from '../records/record.ts';
import { saveRecord } from '../records/store.ts';
import { SandboxError, toSandboxError } from '../shared/errors.ts';
import { plural, shellQuote } from '../shared/text.ts';
import { withLock } from '../state/lock.ts';
import { cachedSetup } from './cached-setup.ts';
import { runAfterSetup, runSetup } from './commands.ts';
import { copyFiles } from './copy.ts';
import { detectSetup } from './detect.ts';
import type { Furnished } from './feature.ts';
import { unfinishedFile } from './files.ts';

function kept({ branch }: SandboxRecord, cause: unknown): SandboxError {
  const { code, message, hint } = toSandboxError(cause);
  const again = `The sandbox is kept, and \`ai sandbox setup ${shellQuote(branch)}\` runs its setup again.`;
  return new SandboxError(code, message, code === 'ABORTED' ? again : `${again} ${hint}`, { cause });
}

/** Sets up a sandbox that `create` still holds. A setup that was only detected does not fail `create`. */
export async function firstSetup(
  record: SandboxRecord,
  commands: string[],
  verified: Check[],
  operation: Operation,
): Promise<Furnished> {
  const checks: Check[] = [];
  const notify = (message: string): void => operation.onProgress?.({ type: 'notice', message });
  writeFileSync(unfinishedFile(record), '');
  // As during a start: it outlives a kill, and other commands wait for its lock, so nothing else runs in it yet.
  saveRecord({ ...record, state: 'stopped' });
  try {
    let failure: unknown;
    const outcome =
      commands.length === 0
        ? 'skipped'
        : await cachedSetup(record, commands, verified, operation).catch((error) => {
            operation.signal?.throwIfAborted();
            failure = error;
          });
    if (outcome === 'cached' || outcome === 'ran') checks.push({ name: 'setup', detail: outcome });
    // Only now, so that the cache cannot hold them.
    const copied = await copyFiles(record, true, operation);
    if (copied > 0) checks.push({ name: 'copied', detail: plural(copied, 'file') });
    if (failure && record.config.workspace.setup) throw failure;
    if (failure) {
      const { message, hint } = kept(record, failure);
      notify(`${message}\n${hint} \`setup = []\` under [workspace] turns it off.`);
      return { checks };
    }
    await runAfterSetup(record, operation);
    rmSync(unfinishedFile(record));
    return { checks };
  } catch (error) {
    const failure = kept(record, operation.signal?.reason ?? error);
    if (operation.signal?.aborted) notify(failure.hint);
    return { checks, failure };
  }
}

/**
 * Runs a sandbox's setup again, with today's `[workspace]`, and copies the files that it lacks. An agent may have
 * worked in it, so the cache is neither read nor filled. Gives the commands that ran.
 */
export async function setUpAgain(sandbox: SandboxRecord, operation: Operation = {}): Promise<string[]> {
  const started = (await startSandbox(sandbox, operation)).record;
  const { workspace } = await configOf(started.repo, started.options);
  const record = { ...started, config: { ...started.config, workspace } };
  const commands = workspace.setup ?? detectSetup(record.worktree);
  const locked = async (): Promise<string[]> => {
    writeFileSync(unfinishedFile(record), '');
    const ran = await runSetup(record, commands, operation);
    await copyFiles(record, false, operation);
    await runAfterSetup(record, operation);
    rmSync(unfinishedFile(record));
    return [...ran, ...workspace.after_setup];
  };
  return withLock(`setup-of-${record.name}`, locked, operation);
}
