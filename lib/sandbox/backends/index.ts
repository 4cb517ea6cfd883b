import { bubblewrapBackend } from './bubblewrap/backend.ts';
import { containerBackend } from './container/backend.ts';
import type { Backend, BackendName, Engine } from './types.ts';

const BACKENDS: Record<BackendName, Backend> = {
  docker: containerBackend,
  podman: containerBackend,
  bubblewrap: bubblewrapBackend,
};

export function backendOf(engine: Pick<Engine, 'backend'>): Backend {
  return BACKENDS[engine.backend];
}
