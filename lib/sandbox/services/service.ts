import { posix } from 'node:path';
import { engineRun } from '../backends/engine-cli.ts';
import type { Engine } from '../backends/types.ts';
import type { Config } from '../config/types.ts';
import { pulled } from '../image/pull.ts';
import type { Operation } from '../progress.ts';
import { SandboxError } from '../shared/errors.ts';

type Settings = Config['services'][string];

interface Healthcheck {
  Test?: string[];
}

/** What `image inspect` says. Podman keeps the health check beside the rest. */
export interface ImageFacts {
  Healthcheck?: Healthcheck;
  Config: {
    Cmd?: string[] | null;
    User?: string;
    Volumes?: object | null;
    ExposedPorts?: object | null;
    Healthcheck?: Healthcheck;
  };
}

/** A service's settings, completed from its image. */
export interface Service extends Omit<Settings, 'health' | 'port'> {
  name: string;
  /** It is ready once any of these accepts a connection, and then `health` succeeds. */
  ports: number[];
  health?: string[];
}

/** By the program that an image starts, so that images built on the official ones count too. */
const KNOWN = new Map<string, { user: string; data: string[]; health(port: number): string }>([
  // Postgres accepts connections, and refuses them at once, while it recovers.
  ['postgres', { user: 'postgres', data: [], health: (port) => `pg_isready --host=127.0.0.1 --port=${port}` }],
  // Not every release declares its volume. An error, such as for a missing password, is an answer too.
  ['redis-server', { user: 'redis', data: ['/data'], health: (port) => `! redis-cli -p ${port} ping | grep LOADING` }],
]);

function ownHealth({ Config, Healthcheck = Config.Healthcheck }: ImageFacts): string[] | undefined {
  const [kind, ...words] = Healthcheck?.Test ?? [];
  if (kind === 'CMD') return words;
  return kind === 'CMD-SHELL' ? ['sh', '-c', ...words] : undefined;
}

export function serviceOf(name: string, { port, health, ...settings }: Settings, image: ImageFacts): Service {
  const { Cmd, User, Volumes, ExposedPorts } = image.Config;
  const known = KNOWN.get(Cmd?.[0] ?? '');
  const exposed = Object.keys(ExposedPorts ?? {}).flatMap((each) => /^\d+(?=\/tcp$|$)/.exec(each) ?? []);
  const ports = port ? [port] : exposed.map(Number);
  const script = health ?? (ports[0] ? known?.health(ports[0]) : undefined);
  const folders = [...Object.keys(Volumes ?? {}), ...(known?.data ?? []), ...settings.data];
  const service: Service = {
    ...settings,
    name,
    ports,
    health: script ? ['sh', '-c', script] : ownHealth(image),
    user: settings.user ?? (User || known?.user),
    data: [...new Set(folders.map((folder) => posix.resolve('/', folder)))],
  };
  if (ports.length > 0 || service.health) return service;
  const message = `There is no way to tell when the service ${name} is ready: ${settings.image} declares no port.`;
  throw new SandboxError('SERVICE_SETTINGS', message, `Set \`port\` or \`health\` under [services.${name}].`);
}

/** The one that lost the port would pass its check on the other's answer. */
export function refuseSharedPorts(services: Service[], hostPorts: number[]): void {
  const owners = new Map(hostPorts.map((port) => [port, '`network.host_ports`']));
  for (const { name, ports } of services) {
    for (const port of ports) {
      if (owners.has(port)) {
        const message = `The service ${name} and ${owners.get(port)} both want port ${port} of the sandbox.`;
        const hint = `Move the service with its \`command\` or \`env\`, and set \`port\` under [services.${name}].`;
        throw new SandboxError('SERVICE_SETTINGS', message, hint);
      }
      owners.set(port, `the service ${name}`);
    }
  }
}

/** Pulls the images that are missing, and gives each service with its image's id. */
export async function resolveServices(
  config: Config,
  engine: Engine,
  { refresh = false, ...operation }: Operation & { refresh?: boolean },
): Promise<Service[]> {
  const services: Service[] = [];
  for (const [name, settings] of Object.entries(config.services)) {
    const image = await pulled(engine, settings.image, refresh, operation).catch((error) => {
      if (!(error instanceof SandboxError) || error.code !== 'IMAGE_PULL_FAILED') throw error;
      throw new SandboxError(error.code, error.message, error.hint.replace('image.base', `services.${name}.image`));
    });
    const { stdout } = await engineRun(engine, ['image', 'inspect', image], { timeoutMs: 60_000 });
    services.push({ ...serviceOf(name, settings, JSON.parse(stdout)[0]), image });
  }
  refuseSharedPorts(services, config.network.host_ports);
  return services;
}
