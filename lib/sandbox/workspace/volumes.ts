import { posix } from 'node:path';
import { ENGINE_TIMEOUT_MS } from '../backends/container/manage.ts';
import { withoutProxies } from '../backends/container/run-args.ts';
import { engineRun } from '../backends/engine-cli.ts';
import type { Mount } from '../backends/types.ts';
import type { SandboxRecord } from '../records/record.ts';
import { ensureVolume } from '../services/volumes.ts';
import { allSettled } from '../shared/concurrency.ts';
import { Git } from '../shared/git.ts';
import { hostUser } from '../shared/host-paths.ts';
import { INSIDE } from '../shared/layout.ts';
import { records } from '../shared/text.ts';
import { dependencyFolders } from './detect.ts';

/** The folders of the worktree that are volumes. They follow from the first commit, so every start finds the same. */
export async function volumeFolders({ engine, repo, start }: SandboxRecord): Promise<string[]> {
  if (!engine.vm) return [];
  const tracked = records(await new Git(repo.commonDir).text(['ls-tree', '-rz', '--name-only', start.commit]), '\0');
  // A volume would hide tracked files.
  return dependencyFolders(tracked).filter((folder) => !tracked.some((path) => `${path}/`.startsWith(`${folder}/`)));
}

/** Docker makes a volume root's. Podman gives it to the first container's user, and in rootless Docker that is root. */
async function giveToUser({ engine, image = '' }: SandboxRecord, volumes: string[]): Promise<void> {
  if (engine.backend !== 'docker' || engine.rootless || volumes.length === 0) return;
  const { uid, gid } = hostUser();
  const args = [
    ...['run', '--rm', '--pull=never', '--network=none', '--user=0:0', '--cap-drop=ALL', '--cap-add=CHOWN'],
    ...(engine.remapsUsers ? ['--userns=host'] : []),
    ...volumes.map((name) => `--mount=type=volume,source=${name},target=/${name}`),
    ...['--entrypoint=chown', '--', image, `${uid}:${gid}`, ...volumes.map((name) => `/${name}`)],
  ];
  await engineRun(engine, args, { timeoutMs: ENGINE_TIMEOUT_MS, env: withoutProxies() });
}

/** Keeps dependencies off a VM's shared folders, which are slow. Each volume is one sandbox's alone. */
export async function volumeMounts(record: SandboxRecord): Promise<Mount[]> {
  const mountOf = async (folder: string): Promise<Mount> => {
    const target = posix.join(INSIDE.workspace, folder);
    const source = await ensureVolume(record, 'dependencies', target);
    return { source, target, readOnly: false, ours: true, volume: true };
  };
  const mounts = await allSettled((await volumeFolders(record)).map(mountOf));
  await giveToUser(
    record,
    mounts.map(({ source }) => source),
  );
  return mounts;
}
