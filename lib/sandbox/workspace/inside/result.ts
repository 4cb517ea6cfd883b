import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { INSIDE } from '../../shared/layout.ts';
import { run } from '../../shared/run.ts';
import { records } from '../../shared/text.ts';
import { changesSince, type Snapshot, snapshot } from './changes.ts';
import { copyTree } from './copy-tree.ts';

const ROOTS = { workspace: INSIDE.workspace, home: INSIDE.home, hooks: `${INSIDE.git}/hooks` };
type Root = keyof typeof ROOTS;

const PNPM_STORE = '.local/share/pnpm/store';
/** What an install downloads and has no more need of. Copying these would double the time and the space. */
const DOWNLOADS = [
  ...['_cacache', '_logs', '_update-notifier-last-checked'].map((name) => `.npm/${name}`),
  ...['pnpm', 'yarn', 'pip', 'uv'].map((name) => `.cache/${name}`),
  '.bun/install/cache',
  PNPM_STORE,
];
/** Where package managers put what their lockfile decides. */
const DEPENDENCIES = /(^|\/)(node_modules|\.venv|\.yarn|\.pnp\.[\w.]+|\.husky\/_|[^/]+\.egg-info)(\/|$)/;
const BEFORE = `${INSIDE.run}/before-setup.json`;
const MANIFEST = 'manifest.json';

interface Before {
  skipped: Record<Root, string[]>;
  files: Record<Root, Snapshot>;
  gitConfig: string[];
}

interface Manifest {
  written: Record<Root, string[]>;
  /** The paths in the worktree that were new, which must not replace another commit's files. */
  added: string[];
  /** Each a key, a line break and a value. Husky, for one, sets `core.hooksPath`. */
  gitConfig: string[];
}

function eachRoot<T>(valueFor: (root: Root) => T): Record<Root, T> {
  return { workspace: valueFor('workspace'), home: valueFor('home'), hooks: valueFor('hooks') };
}

async function gitConfig(): Promise<string[]> {
  return records((await run('git', ['config', '--local', '--list', '-z'])).stdout, '\0');
}

/** The home folder is another mount, so pnpm would put its store in the worktree, as untracked files. */
export function placePnpmStore(): void {
  const file = join(INSIDE.home, '.config/pnpm/rc');
  if (existsSync(file) || !existsSync(join(INSIDE.workspace, 'pnpm-lock.yaml'))) return;
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, `store-dir=${INSIDE.home}/${PNPM_STORE}\n`);
}

/** Notes how things stand before the setup. `mounted` are the agents' folders in the home. */
export async function begin(mounted: string[]): Promise<void> {
  const skipped = { workspace: ['.git'], home: [...DOWNLOADS, ...mounted], hooks: [] };
  const files = eachRoot((root) => snapshot(ROOTS[root], skipped[root]));
  const before: Before = { skipped, files, gitConfig: await gitConfig() };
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

/** Copies what the setup wrote to a new folder. */
export async function save({ folder, inputs }: { folder: string; inputs: string[] }): Promise<Saved> {
  const before: Before = JSON.parse(readFileSync(BEFORE, 'utf8'));
  rmSync(BEFORE);
  const changes = eachRoot((root) => changesSince(before.files[root], ROOTS[root], before.skipped[root]));
  const [removed] = Object.values(changes).flatMap((change) => change.removed);
  if (removed !== undefined) return { removed };
  const tracked = new Map(before.files.workspace);
  const { written } = changes.workspace;
  const manifest: Manifest = {
    added: written.filter((path) => !tracked.has(path)),
    written: eachRoot((root) => changes[root].written),
    gitConfig: (await gitConfig()).filter((entry) => !before.gitConfig.includes(entry)),
  };
  mkdirSync(folder);
  writeFileSync(join(folder, MANIFEST), JSON.stringify(manifest));
  for (const [root, paths] of Object.entries(manifest.written))
    await copyTree(ROOTS[root as Root], join(folder, root), paths);
  return {
    built: manifest.added.some((path) => !DEPENDENCIES.test(path)),
    edited: written.some((path) => tracked.has(path) && !inputs.includes(path)),
  };
}

/** Repeats a saved setup. */
export async function restore(folder: string): Promise<void> {
  const manifest: Manifest = JSON.parse(readFileSync(join(folder, MANIFEST), 'utf8'));
  const clash = manifest.added.find((path) => existsSync(join(ROOTS.workspace, path)));
  if (clash) throw new Error(`this commit has its own ${clash}.`);
  for (const [root, paths] of Object.entries(manifest.written))
    await copyTree(join(folder, root), ROOTS[root as Root], paths);
  for (const entry of manifest.gitConfig) {
    const [key = '', ...value] = entry.split('\n');
    await run('git', ['config', '--local', '--add', '--', key, value.length > 0 ? value.join('\n') : 'true']);
  }
}
