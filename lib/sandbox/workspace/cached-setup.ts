import { basename, join } from 'node:path';
import { installedAgents } from '../agents/installed.ts';
import { featuresOf, workerOf } from '../broker/client.ts';
import type { Check } from '../lifecycle/verify.ts';
import type { Operation } from '../progress.ts';
import { foldersOf, type SandboxRecord } from '../records/record.ts';
import { toSandboxError } from '../shared/errors.ts';
import { Git } from '../shared/git.ts';
import { STAGING } from '../shared/setup-result.ts';
import { deleteFolder } from '../state/delete-folder.ts';
import { withLock } from '../state/lock.ts';
import { addEntry, dropEntry, findEntry } from './cache.ts';
import { runSetup } from './commands.ts';
import { withCopy } from './copies.ts';
import { cacheFolder } from './files.ts';
import { handOver } from './hand-over.ts';
import { callHelper } from './helper.ts';
import type { Saved } from './inside/result.ts';
import { type Keys, keysOf } from './key.ts';

const QUIESCE_TIMEOUT_MS = 30_000;

type Outcome = 'cached' | 'ran' | 'skipped';

function notify({ onProgress }: Operation, message: string): void {
  onProgress?.({ type: 'notice', message });
}

function usesCache({ config, engine }: SandboxRecord): boolean {
  // A result comes and goes through folders that the host shares with the sandbox.
  return config.workspace.cache_size > 0 && !engine.remote;
}

/** Has the broker make copies ahead, since this process is about to end. */
async function restock(record: SandboxRecord, entry: string): Promise<void> {
  await featuresOf(record)
    .call('setup.stock', { entry })
    .catch(() => {});
}

async function install(record: SandboxRecord, commands: string[], operation: Operation): Promise<Outcome> {
  const { network, workspace } = record.config;
  if (network.mode === 'none' && !workspace.setup) {
    const skipped = commands.map((command) => `\`${command}\``).join(' and ');
    const way = 'A sandbox that has the network fills the cache for those that have none.';
    notify(operation, `Skipped ${skipped}: network.mode is "none", and no result is cached. ${way}`);
    return 'skipped';
  }
  return (await runSetup(record, commands, operation)).length > 0 ? 'ran' : 'skipped';
}

/**
 * An install script can read any file. So a result serves other commits only if it shows no sign of that, and comes
 * from a commit that the user's own checkout has: an agent's branch must not decide what other branches start with.
 */
async function keyFor(record: SandboxRecord, keys: Keys, { built, edited }: Saved): Promise<string> {
  if (edited || (built && record.config.workspace.setup_inputs.length === 0)) return keys.exact;
  return (await new Git(record.repo.commonDir).isAncestor(record.start.commit, 'HEAD')) ? keys.shared : keys.exact;
}

/** Gives the reason where the result is not kept. */
async function keep(record: SandboxRecord, keys: Keys, operation: Operation): Promise<string | undefined> {
  operation.onProgress?.({ type: 'step', message: 'Saving the result for later sandboxes' });
  const staged = join(foldersOf(record).home, STAGING);
  try {
    // A process that the setup left could hold a file of the entry open.
    await workerOf(record).call('quiesce', {}, { timeoutMs: QUIESCE_TIMEOUT_MS });
    const saved = await callHelper(record, 'save', keys.inputs, operation);
    if (saved?.removed) return `It deleted ${String(saved.removed).slice(0, 200)}.`;
    const key = await keyFor(record, keys, saved ?? {});
    const entry = await addEntry(record.repo, key, staged, record.config.workspace.cache_size);
    if (entry) await restock(record, entry);
    return entry ? undefined : 'It is larger than workspace.cache_size.';
  } catch (error) {
    operation.signal?.throwIfAborted();
    return toSandboxError(error).message;
  } finally {
    await deleteFolder(staged);
  }
}

async function fill(record: SandboxRecord, commands: string[], keys: Keys, operation: Operation): Promise<Outcome> {
  const mounted = installedAgents(record).map(({ configFolder }) => configFolder);
  const unfit = await callHelper(record, 'begin', { mounted, volumes: keys.volumes }, operation).then(
    () => undefined,
    toSandboxError,
  );
  const outcome = await install(record, commands, operation);
  const problem = outcome === 'ran' && (unfit?.message ?? (await keep(record, keys, operation)));
  if (problem) notify(operation, `The setup's result is not cached. ${problem}`);
  return outcome;
}

async function restore(record: SandboxRecord, entry: string, operation: Operation): Promise<boolean> {
  try {
    const use = async (copy: string): Promise<void> => {
      await Promise.all([handOver(record, copy), restock(record, entry)]);
    };
    await withCopy(entry, use, operation);
    return true;
  } catch (error) {
    operation.signal?.throwIfAborted();
    notify(operation, `The cached setup was dropped. ${toSandboxError(error).message}`);
    await dropEntry(entry);
    return false;
  }
}

/** Sets up a sandbox in which nobody has run anything yet, from the cache or into it. */
export async function cachedSetup(
  record: SandboxRecord,
  commands: string[],
  checks: Check[],
  operation: Operation,
): Promise<Outcome> {
  if (!usesCache(record)) return install(record, commands, operation);
  const keys = await keysOf(record, commands, checks);
  const find = (): string | undefined => findEntry(record.repo, [keys.exact, keys.shared]);
  const findOrFill = async (): Promise<{ entry?: string; outcome: Outcome }> => {
    const entry = find();
    return { entry, outcome: entry ? 'cached' : await fill(record, commands, keys, operation) };
  };
  const lock = `setup-${basename(cacheFolder(record.repo))}-${keys.shared.slice(0, 12)}`;
  const { entry, outcome } = await (find() ? findOrFill() : withLock(lock, findOrFill, operation));
  // What a failed copy has left makes the sandbox unfit to fill the cache.
  return !entry || (await restore(record, entry, operation)) ? outcome : install(record, commands, operation);
}
