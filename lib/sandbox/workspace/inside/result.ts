import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { projectsIn } from '../../../runtimes/projects.ts';
import { INSIDE } from '../../shared/layout.ts';
import { run } from '../../shared/run.ts';
import { ARCHIVE, MANIFEST, type Manifest, ROOTS, type Root, STAGING } from '../../shared/setup-result.ts';
import { records } from '../../shared/text.ts';
import { copyTree } from '../copy-tree.ts';
import { changesSince, type Snapshot, snapshot } from './changes.ts';

const PNPM_STORE = '.local/share/pnpm/store';
/** What an install downloads and has no more need of. Copying these would double the time and the space. */
const DOWNLOADS = [
  ...['_cacache', '_logs', '_update-notifier-last-checked'].map((name) => `.npm/${name}`),
  ...['pnpm', 'yarn', 'pip', 'uv', 'pypoetry/cache', 'pypoetry/artifacts'].map((name) => `.cache/${name}`),
  '.bun/install/cache',
  PNPM_STORE,
];
/** Where package managers put what their lockfile decides. */
const DEPENDENCIES = /(^|\/)(node_modules|\.venv|\.gradle|\.yarn|\.pnp\.[\w.]+|\.husky\/_|[^/]+\.egg-info)(\/|$)/;
const BEFORE = `${INSIDE.run}/before-setup.json`;

interface Before {
  skipped: Record<Root, string[]>;
  files: Record<Root, Snapshot>;
  gitConfig: string[];
  volumes: string[];
}

function eachRoot<T>(valueFor: (root: Root) => T): Record<Root, T> {
  return { workspace: valueFor('workspace'), home: valueFor('home'), hooks: valueFor('hooks') };
}

async function gitConfig(): Promise<string[]> {
  return records((await run('git', ['config', '--local', '--list', '-z'])).stdout, '\0');
}

/** The home folder is another mount, so pnpm would put its store in the worktree, as untracked files. */
function placePnpmStore(): void {
  const file = join(INSIDE.home, '.config/pnpm/rc');
  if (existsSync(file) || ![...projectsIn(INSIDE.workspace).values()].flat().includes('pnpm-lock.yaml')) return;
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, `store-dir=${INSIDE.home}/${PNPM_STORE}\n`);
}

/** Before any setup. A `create` that was killed may have left a result on its way. */
export function prepare(): void {
  for (const root of [INSIDE.workspace, INSIDE.home, INSIDE.git])
    rmSync(join(root, STAGING), { recursive: true, force: true });
  placePnpmStore();
}

/** Notes how things stand before the setup. `mounted` are the agents' folders in the home. */
export async function begin({ mounted, volumes }: { mounted: string[]; volumes: string[] }): Promise<void> {
  const skipped = { workspace: ['.git', ...volumes], home: [...DOWNLOADS, ...mounted], hooks: [] };
  const files = eachRoot((root) => snapshot(ROOTS[root], skipped[root]));
  const before: Before = { skipped, files, volumes, gitConfig: await gitConfig() };
  mkdirSync(INSIDE.run, { recursive: true });
  writeFileSync(BEFORE, JSON.stringify(before));
}

export interface Saved {
  /** A file that the setup deleted, which a copy cannot repeat. Nothing is saved then. */
  removed?: string;
  /** Whether it added anything but dependencies to the worktree. */
  built?: boolean;
  /** Whether it changed a tracked file that is no input. */
  edited?: boolean;
}

/** Copies what the setup wrote to a new folder in the home, from where the host can move it. */
export async function save(inputs: string[]): Promise<Saved> {
  const folder = join(INSIDE.home, STAGING);
  const before: Before = JSON.parse(readFileSync(BEFORE, 'utf8'));
  rmSync(BEFORE);
  const changes = eachRoot((root) => changesSince(before.files[root], ROOTS[root], before.skipped[root]));
  const [removed] = Object.values(changes).flatMap((change) => change.removed);
  if (removed !== undefined) return { removed };
  const tracked = new Map(before.files.workspace);
  const { written } = changes.workspace;
  const manifest: Manifest = {
    added: written.filter((path) => !tracked.has(path)),
    gitConfig: (await gitConfig()).filter((entry) => !before.gitConfig.includes(entry)),
  };
  mkdirSync(folder);
  writeFileSync(join(folder, MANIFEST), JSON.stringify(manifest));
  for (const [root, change] of Object.entries(changes))
    await copyTree(ROOTS[root as Root], join(folder, root), change.written);
  if (before.volumes.length > 0) await run('tar', ['-cf', join(folder, ARCHIVE), '--', ...before.volumes]);
  return {
    built: manifest.added.some((path) => !DEPENDENCIES.test(path)),
    edited: written.some((path) => tracked.has(path) && !inputs.includes(path)),
  };
}
