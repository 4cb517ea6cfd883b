import { execInSandbox } from '../exec/collect.ts';
import { deleteBranch } from '../git/branch.ts';
import { create } from '../lifecycle/create.ts';
import { withSandbox } from '../lifecycle/locked.ts';
import { rollBack } from '../lifecycle/roll-back.ts';
import type { Operation } from '../progress.ts';
import { branchRef, type SandboxRecord } from '../records/record.ts';
import { listRecords } from '../records/store.ts';
import { codeOf, SandboxError } from '../shared/errors.ts';
import { records } from '../shared/text.ts';
import { storeGit } from './inert.ts';

const DEFAULT_TIMEOUT_MS = 60 * 60 * 1000;
const SHOWN_LINES = 20;
const PREFIX = 'merge-check-';

function failed({ branch }: SandboxRecord, message: string): SandboxError {
  return new SandboxError('CHECK_FAILED', message, `Nothing was changed. Mend it in ${branch}, then merge again.`);
}

/** Wherever the check has moved it. */
async function dropBranch(record: SandboxRecord): Promise<void> {
  const tip = await storeGit(record.repo).resolve(branchRef(record));
  if (tip) await deleteBranch(record, tip);
}

/** Deletes the repository's check sandboxes. Under the merge lock, any that is there is ours or a killed merge's. */
export async function clearChecks({ repo }: SandboxRecord): Promise<void> {
  for (const found of listRecords(repo).filter(({ branch, start }) => branch === PREFIX + start.commit.slice(0, 12))) {
    await withSandbox(found, {}, (record) => rollBack(record));
    await dropBranch(found);
    for (const unit of ['', ...found.submodules.map((submodule) => submodule.unit)]) {
      const store = storeGit({ commonDir: `${repo.commonDir}/${unit}` });
      await store.setRefs(
        Object.fromEntries(Object.keys(await store.refs(found.keptPrefix)).map((ref) => [ref, null])),
      );
    }
  }
}

/**
 * Runs a command on a commit in a new sandbox with the same settings. In the agent's own, its uncommitted and ignored
 * files, its home folder and the agent itself could all change the outcome.
 */
export async function runCheck(
  record: SandboxRecord,
  commit: string,
  command: string,
  { timeoutMs = DEFAULT_TIMEOUT_MS, signal, onProgress }: Operation & { timeoutMs?: number },
): Promise<void> {
  const { repo, options, engine } = record;
  const log = (chunk: Buffer): void => {
    for (const message of records(chunk.toString())) onProgress?.({ type: 'log', message });
  };
  const branch = PREFIX + commit.slice(0, 12);
  // `rm` of a killed merge's sandbox keeps its branch, which `create` would take as it is.
  await dropBranch({ ...record, branch });
  try {
    const { record: fresh } = await create({
      repo: repo.root ?? repo.commonDir,
      branch,
      base: commit,
      signal,
      onProgress,
      profile: options.profile,
      config: { ...options.overrides, backend: engine.backend },
    });
    onProgress?.({ type: 'step', message: `Checking the merged result: ${command}` });
    const { exitCode, timedOut, stdout, stderr } = await execInSandbox(fresh, {
      argv: ['sh', '-c', `exec 2>&1\n${command}`],
      timeoutMs,
      signal,
      maxOutputBytes: 64 * 1024,
      onStdout: log,
    });
    if (exitCode === 0 && !timedOut) return;
    const outcome = timedOut ? `did not end in ${timeoutMs / 1000} s` : `exited with ${exitCode}`;
    const tail = records(stdout + stderr).slice(-SHOWN_LINES);
    const message = [`The check ${outcome} on the merged result.`, ...tail.map((line) => `  ${line}`)].join('\n');
    throw failed(record, message);
  } catch (error) {
    if (codeOf(error) !== 'SETUP_FAILED') throw error;
    // Its own hint names a sandbox that is about to go.
    throw failed(record, `The setup for the check failed on the merged result: ${(error as Error).message}`);
  } finally {
    await clearChecks(record).catch(({ message }) => onProgress?.({ type: 'notice', message }));
  }
}
