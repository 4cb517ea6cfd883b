import { join } from 'node:path';
import { namesIn } from '../shared/errors.ts';
import { deleteFolder } from '../state/delete-folder.ts';
import { statePath } from '../state/home.ts';
import { isLocked, staleLocks, sweepLocks } from '../state/lock.ts';
import { livePid, processId } from '../state/process-id.ts';
import type { Pass } from './pass.ts';

/** Where only we write. No sandbox's own folder is among them. */
function ownFolders(): string[] {
  const sandboxes = namesIn(statePath('sandboxes')).map((name) => statePath('sandboxes', name));
  return [
    ...['', 'bubblewrap', 'cache', 'images', 'network', 'probes', 'trust'].map((name) => statePath(name)),
    ...sandboxes.flatMap((folder) => [folder, join(folder, 'control')]),
  ];
}

/** Removes the half-written files and the build folders of processes that were killed. */
export async function pruneTemporary(pass: Pass): Promise<void> {
  const builds = namesIn(statePath('cache')).filter((name) => /^build-\w{6}$/.test(name));
  const building = namesIn(statePath('locks')).some((name) => name.startsWith('image-') && isLocked(name));
  const isAbandoned = (name: string): boolean => {
    const pid = Number(/\.(\d+)\.tmp$/.exec(name)?.[1]);
    return pid > 0 && !livePid(processId(pid));
  };
  const paths = [
    ...(building ? [] : builds.map((name) => statePath('cache', name))),
    ...ownFolders().flatMap((folder) =>
      namesIn(folder)
        .filter(isAbandoned)
        .map((name) => join(folder, name)),
    ),
  ];
  for (const path of paths) await pass.drop('temporary', path, () => deleteFolder(path), path);
}

export async function pruneLocks(pass: Pass): Promise<void> {
  for (const name of staleLocks()) await pass.drop('lock', name, () => sweepLocks([name]));
}
