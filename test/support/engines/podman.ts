import { chownSync, cpSync, existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { execa } from 'execa';
import { stringify } from 'smol-toml';
import { checkout, dataFolder, type Env, isRoot, runFolder, type TestEngine } from '../machine.ts';
import { client, removeContainers, type StartedEngine, succeeds } from './client.ts';

const USER = 'ai-test';

async function madeUser(): Promise<{ uid: number; gid: number }> {
  if (!(await succeeds(execa('id', [USER])))) await execa('useradd', ['--no-create-home', '--shell=/bin/sh', USER]);
  const id = async (flag: string): Promise<number> => Number((await execa('id', [flag, USER])).stdout);
  return { uid: await id('-u'), gid: await id('-g') };
}

/** The checkout may lie in a folder that only root can enter. */
export function copyPackage(): string {
  const root = join(dataFolder, 'package');
  const { files } = JSON.parse(readFileSync(join(checkout, 'package.json'), 'utf8'));
  rmSync(root, { recursive: true, force: true });
  for (const name of ['package.json', ...files]) {
    if (existsSync(join(checkout, name))) cpSync(join(checkout, name), join(root, name), { recursive: true });
  }
  return root;
}

async function ownPodman(name: TestEngine['name'], user?: TestEngine['user']): Promise<StartedEngine> {
  const [data, run] = [join(dataFolder, name), join(runFolder, name)];
  for (const folder of [data, run]) {
    mkdirSync(folder, { recursive: true, mode: 0o711 });
    if (user) chownSync(folder, user.uid, user.gid);
  }
  const env: Env = {
    CONTAINERS_CONF: join(run, 'containers.conf'),
    CONTAINERS_STORAGE_CONF: join(run, 'storage.conf'),
    XDG_RUNTIME_DIR: run,
  };
  const containers = {
    containers: { default_ulimits: ['nofile=16384:16384', 'nproc=16384:16384'] },
    network: { network_config_dir: join(data, 'networks') },
    // crun refuses hybrid cgroups, and a build machine has no systemd.
    engine: { runtime: 'runc', cgroup_manager: 'cgroupfs', events_logger: 'file', tmp_dir: join(run, 'libpod/tmp') },
  };
  const graphroot = join(data, 'storage');
  const storage = { driver: 'overlay', graphroot, rootless_storage_path: graphroot, runroot: join(run, 'containers') };
  writeFileSync(join(run, 'containers.conf'), stringify(containers));
  writeFileSync(join(run, 'storage.conf'), stringify({ storage }));

  const engine: TestEngine = {
    name,
    backend: 'podman',
    env,
    own: true,
    ...(user && { user, packageRoot: copyPackage() }),
  };
  await client(engine, ['images']);
  const stop = async (): Promise<void> => {
    await removeContainers(engine);
    // This ends the process that holds the user namespace.
    if (user) await client(engine, ['system', 'migrate']);
  };
  return { engine, stop };
}

export async function startPodman(): Promise<StartedEngine> {
  if (!isRoot) throw new Error('Podman as root is tested only when the tests run as root.');
  return ownPodman('podman');
}

export async function startRootlessPodman(): Promise<StartedEngine> {
  if (isRoot) return ownPodman('podman-rootless', await madeUser());
  // The user's own store, which a temporary HOME would hide.
  const env: Env = { XDG_DATA_HOME: process.env.XDG_DATA_HOME ?? join(homedir(), '.local/share') };
  for (const name of ['XDG_RUNTIME_DIR', 'DBUS_SESSION_BUS_ADDRESS', 'CONTAINER_HOST']) {
    if (process.env[name]) env[name] = process.env[name];
  }
  const engine: TestEngine = { name: 'podman-rootless', backend: 'podman', env };
  await client(engine, ['images']);
  return { engine };
}
