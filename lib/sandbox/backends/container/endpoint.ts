import { connect, isIPv4 } from 'node:net';
import { homedir } from 'node:os';
import { join } from 'node:path';
import type { Operation } from '../../progress.ts';
import { codeOf, SandboxError } from '../../shared/errors.ts';
import { printable } from '../../shared/text.ts';
import { ENDPOINT_VARIABLES, type EngineClient, engineDown, engineFailed, engineRun } from '../engine-cli.ts';
import { fileIdentity, PROBE_TIMEOUT_MS, remembered } from '../probe-cache.ts';

export interface Endpoint extends EngineClient {
  /** Absent where the program needs no daemon, or does not say where it is. */
  url?: string;
}

/** Whether an engine at this address sees this machine's files. A VM's engine is reached on a loopback port. */
export function isLocal(url: string): boolean {
  if (url.startsWith('unix:')) return true;
  const hostname = URL.parse(url.includes('://') ? url : `tcp://${url}`)?.hostname.toLowerCase() ?? '';
  return hostname === 'localhost' || hostname === '[::1]' || (isIPv4(hostname) && hostname.startsWith('127.'));
}

/** Docker over SSH counts even on a loopback port, which may be a tunnel. */
export function isRemote({ backend, url }: Endpoint): boolean {
  return url !== undefined && (!isLocal(url) || (backend === 'docker' && url.startsWith('ssh:')));
}

export function refuseRemotePodman({ backend, url }: Endpoint): void {
  if (backend !== 'podman' || url === undefined || isLocal(url)) return;
  const where = printable(url.replace(/\/\/.*@/, '//'));
  throw new SandboxError(
    'ENGINE_REMOTE',
    `${backend} points at another machine (${where}), which cannot mount this one's files.`,
    'Choose a local engine with CONTAINER_HOST or CONTAINER_CONNECTION, or use Docker on that machine.',
  );
}

async function dockerContext(client: EngineClient, { signal }: Operation): Promise<Endpoint> {
  const args = ['context', 'inspect', '--format', '{{.Name}} {{.Endpoints.docker.Host}}'];
  const result = await engineRun(client, args, { signal, timeoutMs: PROBE_TIMEOUT_MS, allowFailure: true });
  const [, name, url] = /^(\S+) (.+)$/m.exec(result.stdout) ?? [];
  if (name === undefined || url === undefined) {
    // Compatible clients have no contexts, and that is no failure; a context that is named and missing is one.
    if (/context.*(not found|does not exist)/i.test(result.stderr)) throw engineFailed(client, args, result);
    return client;
  }
  const { DOCKER_CONTEXT: _, ...env } = client.env;
  // Only its context knows the certificates of an engine on a port.
  return {
    ...client,
    url,
    env: { ...env, ...(url.startsWith('unix:') ? { DOCKER_HOST: url } : { DOCKER_CONTEXT: name }) },
  };
}

/** The connection that a Podman client uses when it works through a service. */
export async function podmanConnection(client: EngineClient, { signal }: Operation): Promise<Endpoint> {
  const args = ['system', 'connection', 'list', '--format', 'json'];
  const { stdout } = await engineRun(client, args, { signal, timeoutMs: PROBE_TIMEOUT_MS });
  const all: { Name: string; URI: string; Default: boolean }[] = JSON.parse(stdout) ?? [];
  const named = client.env.CONTAINER_CONNECTION;
  const found = all.find(({ Name, Default }) => (named ? Name === named : Default));
  return found ? { ...client, url: found.URI, env: { ...client.env, CONTAINER_CONNECTION: found.Name } } : client;
}

/** The variables of this process that choose the backend's endpoint. */
export function clientOf(backend: 'docker' | 'podman', binary: string): EngineClient {
  const set = Object.entries(process.env).filter(
    ([name, value]) => value && ENDPOINT_VARIABLES[backend].includes(name),
  );
  return { backend, binary, env: Object.fromEntries(set) as Record<string, string> };
}

/** Where the client would go now, found without going there. */
export async function findEndpoint(client: EngineClient, operation: Operation): Promise<Endpoint> {
  const { DOCKER_CONTEXT: _, ...env } = client.env;
  const url = env.DOCKER_HOST ?? env.CONTAINER_HOST;
  if (url) return { ...client, env, url };
  if (client.backend === 'podman') {
    return env.CONTAINER_CONNECTION || process.platform !== 'linux' ? podmanConnection(client, operation) : client;
  }
  const settings = process.env.DOCKER_CONFIG || join(homedir(), '.docker');
  const files = [client.binary, join(settings, 'config.json'), join(settings, 'contexts/meta')];
  return remembered('docker-context', [client, files.map(fileIdentity)], () => dockerContext(client, operation));
}

/** Checks that something listens at the endpoint. Gives a value that changes when the daemon is replaced. */
export async function touch(endpoint: Endpoint): Promise<string> {
  if (!endpoint.url?.startsWith('unix:')) return '';
  const path = endpoint.url.replace(/^unix:(\/\/)?/, '');
  await new Promise<void>((resolve, reject) => {
    const socket = connect(path, () => {
      socket.destroy();
      resolve();
    });
    socket.on('error', (error) => {
      const cause = codeOf(error) === 'EACCES' ? 'permission denied on' : 'nothing listens on';
      reject(engineDown(endpoint, `${cause} ${path}.`));
    });
  });
  return fileIdentity(path);
}
