import { copyFileSync, existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { formatGitConfig } from '../gitconfig/format.ts';
import { type GitConfigEntry, lastValue } from '../gitconfig/host-config.ts';
import { TASKS_FOLDER } from '../records/find.ts';
import { unlessMissing } from '../shared/errors.ts';
import type { Refs } from '../shared/git.ts';
import { MIRROR_FILE, OWN_REF_FILE, type Unit } from '../shared/git-protocol.ts';
import { mirrorOf } from './mirror.ts';
import { borrowedStore } from './stores.ts';

export interface Seed {
  /** The new git directory. Nothing but our worker has run in the sandbox yet, so the host may write it. */
  gitDir: string;
  unit: Unit;
  hostGitDir: string;
  hostConfig: GitConfigEntry[];
  /** The full name of the branch to be on. Without one, HEAD is detached. */
  ref?: string;
  commit: string;
  refs: Refs;
  symrefs?: Record<string, string>;
  settings: GitConfigEntry[];
}

/** What the objects and the file system need, whoever's settings apply. */
const CARRIED =
  /^(core\.(filemode|ignorecase|symlinks|precomposeunicode)|extensions\.(objectformat|partialclone)|remote\..*\.(promisor|partialclonefilter))$/;

/** A `gc` inside would drop objects that the host has too, and the host's `gc` might then drop its own. */
const KEEP_EVERYTHING = {
  'extensions.preciousObjects': 'true',
  'gc.auto': '0',
  'gc.reflogExpire': 'never',
  'gc.reflogExpireUnreachable': 'never',
  'maintenance.auto': 'false',
  'core.logAllRefUpdates': 'true',
};

/** Unless the file says that it is sorted, each git command sorts it. Git's order is ours but for surrogates. */
function packedRefs(refs: Refs, commit: string, ownRef: string | undefined): string {
  const lines = [...Object.keys(refs), ...(ownRef ? [ownRef] : [])]
    .sort()
    .map((name) => `${refs[name] ?? commit} ${name}\n`)
    .join('');
  return /[\ud800-\udfff]/.test(lines) ? lines : `# pack-refs with: sorted \n${lines}`;
}

/** Writes a sandbox's own git directory, but for the index: it has the host's refs and borrows its objects. */
export function seedGitDir({
  gitDir,
  unit,
  hostGitDir,
  hostConfig,
  ref,
  commit,
  refs,
  symrefs = {},
  settings,
}: Seed): void {
  const version = lastValue(hostConfig, 'extensions.objectFormat') ? '1' : '0';
  const own = { 'core.repositoryFormatVersion': version, 'core.bare': 'false', ...KEEP_EVERYTHING };
  const config = [
    ...Object.entries(own).map(([key, value]) => ({ key, value })),
    ...hostConfig.filter(({ key }) => CARRIED.test(key)),
    ...settings,
  ];
  const mirror = mirrorOf(hostGitDir, refs, ref);
  const files = {
    config: formatGitConfig(config),
    'packed-refs': packedRefs(mirror.refs, commit, ref),
    'objects/info/alternates': `${borrowedStore(unit)}\n`,
    'info/exclude': '',
    [MIRROR_FILE]: JSON.stringify({ ...mirror, version: 1 }),
    ...Object.fromEntries(Object.entries(symrefs).map(([name, target]) => [name, `ref: ${target}\n`])),
    [OWN_REF_FILE]: ref ?? '',
    HEAD: `${ref ? `ref: ${ref}` : commit}\n`,
  };
  for (const folder of [
    'refs/heads',
    'refs/tags',
    'logs/refs',
    'hooks',
    ...Object.keys(files).map((name) => dirname(name)),
  ]) {
    mkdirSync(join(gitDir, folder), { recursive: true });
  }
  for (const [name, text] of Object.entries(files)) writeFileSync(join(gitDir, name), text);
  for (const name of ['shallow', 'info/exclude', 'info/attributes']) {
    if (existsSync(join(hostGitDir, name))) copyFileSync(join(hostGitDir, name), join(gitDir, name));
  }
  if (!unit) writeFileSync(join(gitDir, 'info/exclude'), `\n/${TASKS_FOLDER}\n`, { flag: 'a' });
}

/** Carries over the sparse checkout that the host's worktree has, and gives the settings that it needs. */
export function seedSparseCheckout(
  worktreeGitDir: string,
  gitDir: string,
  hostConfig: GitConfigEntry[],
): GitConfigEntry[] {
  const name = 'info/sparse-checkout';
  mkdirSync(join(gitDir, 'info'), { recursive: true });
  unlessMissing(() => copyFileSync(join(worktreeGitDir, name), join(gitDir, name)));
  return existsSync(join(gitDir, name)) ? hostConfig.filter(({ key }) => key.startsWith('core.sparsecheckout')) : [];
}
