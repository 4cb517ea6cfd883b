import { isolates } from '../backends/index.ts';
import type { Engine, Mount, Plan } from '../backends/types.ts';
import type { Reached } from '../base-handle.ts';
import type { Config } from '../config/types.ts';
import type { Contribution } from '../features.ts';
import type { GitConfigEntry } from '../gitconfig/host-config.ts';
import { makeHome, writeControlFiles, writeLeastControlFiles } from '../lifecycle/control-files.ts';
import { sandboxLock } from '../lifecycle/locked.ts';
import { planOf } from '../lifecycle/plan.ts';
import type { Operation } from '../progress.ts';
import { reachedOver } from '../reached.ts';
import { foldersOf, type Repository } from '../records/record.ts';
import { saveRecordIn } from '../records/store.ts';
import { SandboxError } from '../shared/errors.ts';
import { OWNED_VARIABLE } from '../shared/layout.ts';
import { makePrivateFolder } from '../state/home.ts';
import { withLock } from '../state/lock.ts';
import { endFolderSandbox } from './end.ts';
import type { Paths } from './layout.ts';
import { type FolderRecord, newFolderName } from './record.ts';
import { arrangeUndertaker } from './undertaker.ts';

/** What a sandbox without a branch of its own is made over. */
export interface Site {
  repo: Repository;
  config: Config;
  engine: Engine;
  image?: string;
  beside?: string;
  hostGitConfig?: GitConfigEntry[];
  paths: Paths;
  /** Whether it is for one command with no terminal. */
  oneCommand?: boolean;
  /** Called once the sandbox is on record, so that whatever it makes can be undone. */
  mounts(record: FolderRecord): Promise<Mount[]> | Mount[];
}

export interface StartedFolder {
  record: FolderRecord;
  paths: Paths;
  reached: Reached;
  /** Set where nothing has been launched, since the one command is to be the main process. */
  unlaunched?: Plan;
}

export function requireSharedFiles({ backend, remote }: Engine): void {
  if (!remote) return;
  throw new SandboxError(
    'NO_SHARED_FILES',
    `This mounts folders of this machine, and ${backend} here shares no files with it.`,
    "Choose a local backend, or use a branch's own sandbox: `ai sandbox create`.",
  );
}

async function networkFor(record: FolderRecord): Promise<Contribution> {
  if (record.config.network.mode === 'none' || !isolates(record.engine)) return {};
  return (await import('../network/prepare.ts')).prepareNetwork(record);
}

function needsNoWorker({ engine, config }: Site): boolean {
  return engine.backend === 'bubblewrap' && config.network.mode === 'none' && config.workspace.ports.length === 0;
}

/** Starts a sandbox that this process owns. After a failure, nothing of it is left. */
export async function startOwned(site: Site, operation: Operation): Promise<StartedFolder> {
  const { repo, config, engine, image, beside, paths } = site;
  operation.signal?.throwIfAborted();
  const record: FolderRecord = {
    ...newFolderName(),
    repo,
    config,
    engine,
    image,
    beside,
    state: 'creating',
    createdAt: new Date().toISOString(),
  };
  const folders = foldersOf(record);
  let dismiss = (): void => {};
  const start = async (): Promise<StartedFolder> => {
    operation.onProgress?.({ type: 'step', message: `Starting a sandbox on ${engine.backend}` });
    saveRecordIn(folders.root, record);
    // Before anything is put in the user's folder, and until a broker knows of the sandbox.
    dismiss = arrangeUndertaker(folders.root);
    makePrivateFolder(folders.control);
    makeHome(folders.home);
    const mounts = await site.mounts(record);
    const added = [{ mounts, env: { [OWNED_VARIABLE]: '1' } }, await networkFor(record)];
    const plan = planOf(record, added);
    const unlaunched = site.oneCommand && needsNoWorker(site) ? plan : undefined;
    if (unlaunched) writeLeastControlFiles(record);
    else {
      writeControlFiles(record, site.hostGitConfig ?? [], added);
      await (await import('../lifecycle/launch.ts')).startPlan(record, plan, operation);
      dismiss();
    }
    operation.signal?.throwIfAborted();
    saveRecordIn(folders.root, Object.assign(record, { state: 'running' }));
    return {
      record,
      paths,
      unlaunched,
      reached: reachedOver(record, (paths.workspace ?? paths.outputs) as string, mounts),
    };
  };
  try {
    return await withLock(sandboxLock(record.name), start);
  } catch (error) {
    // What cannot be undone now stays on record, for the broker or `prune`.
    await endFolderSandbox(record.name).then(dismiss, () => {});
    operation.signal?.throwIfAborted();
    throw error;
  }
}
