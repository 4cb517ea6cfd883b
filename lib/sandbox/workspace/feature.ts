import { lstatSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Feature } from '../features.ts';
import type { Check } from '../lifecycle/verify.ts';
import { packageFile } from '../package-files.ts';
import type { Operation } from '../progress.ts';
import type { SandboxRecord } from '../records/record.ts';
import { makePrivateFolder } from '../state/home.ts';
import { detectSetup } from './detect.ts';
import { CACHE_INSIDE, cacheFolder, HELPER_FILE } from './files.ts';
import { notSet, passedNames, unfinishedWarning } from './link.ts';

const mounting = new WeakSet<SandboxRecord>();

/** Whether the cache was mounted when this record was launched. */
export function usesCache(record: SandboxRecord): boolean {
  return mounting.has(record);
}

/** The worktree is still being checked out when mounts are fixed, so the main checkout stands in for it. */
function mayHaveSetup({ config, repo }: SandboxRecord): boolean {
  const commands = config.workspace.setup ?? (repo.root && detectSetup(repo.root));
  return commands === undefined || commands.length > 0;
}

export const workspaceFeature: Feature = {
  prepare(record, { onProgress }) {
    const unset = passedNames(record).filter((name) => process.env[name] === undefined);
    for (const message of [...unset.map(notSet), ...unfinishedWarning(record)])
      onProgress?.({ type: 'notice', message });
    const files = { [HELPER_FILE]: readFileSync(packageFile('dist', HELPER_FILE)) };
    if (record.engine.remote || record.config.workspace.cache_size === 0 || !mayHaveSetup(record)) return { files };
    mounting.add(record);
    const source = makePrivateFolder(cacheFolder(record.repo));
    return { files, mounts: [{ source, target: CACHE_INSIDE, readOnly: true, ours: true }] };
  },
};

function noteLeftOut({ repo, worktree, config }: SandboxRecord, { onProgress }: Operation): void {
  const { copy } = config.workspace;
  if (!repo.root || copy?.length === 0) return;
  const left = readdirSync(repo.root, { withFileTypes: true })
    .filter((entry) => /^\.env(\.|$)/.test(entry.name) && !entry.isDirectory() && !copy?.includes(entry.name))
    .map(({ name }) => name)
    .filter((name) => !lstatSync(join(worktree, name), { throwIfNoEntry: false }));
  if (left.length === 0) return;
  const way = `add \`copy = ${JSON.stringify(left)}\` under [workspace] in .agent-infra.toml`;
  onProgress?.({ type: 'notice', message: `Left out ${left.join(', ')}. If the agent may read that, ${way}.` });
}

export interface Furnished {
  checks: Check[];
  /** To be thrown once the sandbox is recorded as whole, since it is kept. */
  failure?: unknown;
}

/** The last step of `create`: dependencies and ignored files. It loads nothing where there are none. */
export async function furnish(record: SandboxRecord, checks: Check[], operation: Operation): Promise<Furnished> {
  const { setup = detectSetup(record.worktree), copy = [], after_setup } = record.config.workspace;
  const idle = setup.length + copy.length + after_setup.length === 0;
  const done: Furnished = idle
    ? { checks: [] }
    : await (await import('./setup.ts')).firstSetup(record, setup, checks, operation);
  if (!done.failure) noteLeftOut(record, operation);
  return done;
}
