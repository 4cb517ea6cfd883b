import { homedir, hostname, release } from 'node:os';
import { join } from 'node:path';
import type { Operation } from '../../progress.ts';
import { engineDown, engineRun } from '../engine-cli.ts';
import { fileIdentity, PROBE_TIMEOUT_MS, remembered } from '../probe-cache.ts';
import type { Engine } from '../types.ts';
import { withCallerMounts } from './beside.ts';
import {
  clientOf,
  type Endpoint,
  findEndpoint,
  isRemote,
  podmanConnection,
  refuseRemotePodman,
  touch,
} from './endpoint.ts';
import { type DockerInfo, fromDockerInfo, fromPodmanInfo, type PodmanInfo } from './info.ts';

async function describe(endpoint: Endpoint, operation: Operation): Promise<Engine> {
  const options = { signal: operation.signal, timeoutMs: PROBE_TIMEOUT_MS };
  const { stdout } = await engineRun(endpoint, ['info', '--format', '{{json .}}'], options);
  const info: DockerInfo | PodmanInfo = JSON.parse(stdout);
  if (!('host' in info)) {
    // The client exits 0 having described only itself.
    if (info.ServerErrors?.length) throw engineDown(endpoint, info.ServerErrors.join(' '));
    return { ...fromDockerInfo(endpoint, info), ...(isRemote(endpoint) && { remote: true, vm: false }) };
  }
  // Some distributions install Podman under the name `docker`.
  let podman: Endpoint = endpoint.backend === 'podman' ? endpoint : clientOf('podman', endpoint.binary);
  podman.url ??= podman.env.CONTAINER_HOST;
  if (info.host.serviceIsRemote && !podman.url) podman = await podmanConnection(podman, operation);
  refuseRemotePodman(podman);
  return fromPodmanInfo(podman, info);
}

async function ask(endpoint: Endpoint, operation: Operation): Promise<Engine> {
  return withCallerMounts(await describe(endpoint, operation), operation.signal);
}

function podmanSettings(): unknown {
  const { env } = clientOf('podman', '');
  const folders = ['/etc', process.env.XDG_CONFIG_HOME || join(homedir(), '.config')];
  const files = folders.flatMap((folder) =>
    ['containers', 'storage'].map((name) => `${folder}/containers/${name}.conf`),
  );
  return [env, [...files, env.CONTAINERS_CONF ?? '', env.CONTAINERS_STORAGE_CONF ?? ''].map(fileIdentity)];
}

/** Finds where a Docker or Podman client points, and what the engine there can do. Throws why it cannot be used. */
export async function probeContainerEngine(
  backend: 'docker' | 'podman',
  binary: string,
  operation: Operation,
): Promise<Engine> {
  const endpoint = await findEndpoint(clientOf(backend, binary), operation);
  refuseRemotePodman(endpoint);
  const daemon = await touch(endpoint);
  // With no socket to try, only Podman on this kernel is known to be up: it has no daemon.
  if (!daemon && (endpoint.url || backend === 'docker' || process.platform !== 'linux'))
    return ask(endpoint, operation);
  const inputs = [endpoint, daemon, fileIdentity(binary), release(), process.getuid?.(), podmanSettings(), hostname()];
  return remembered(backend, inputs, () => ask(endpoint, operation));
}
