import { bubblewrapBackend } from './bubblewrap/backend.ts';
import { containerBackend } from './container/backend.ts';
import { hostBackend } from './host.ts';
import { kubernetesBackend } from './kubernetes/backend.ts';
import type { Backend, BackendName, Engine } from './types.ts';

const BACKENDS: Record<BackendName, Backend> = {
  docker: containerBackend,
  podman: containerBackend,
  bubblewrap: bubblewrapBackend,
  host: hostBackend,
  kubernetes: kubernetesBackend,
};

export function isolates({ backend }: Pick<Engine, 'backend'>): boolean {
  return backend !== 'host';
}

export function backendOf(engine: Pick<Engine, 'backend'>): Backend {
  return BACKENDS[engine.backend];
}
