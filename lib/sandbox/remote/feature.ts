import { backendOf } from '../backends/index.ts';
import type { Feature } from '../features.ts';
import { instanceOf } from '../records/record.ts';
import { SandboxError } from '../shared/errors.ts';
import { IMAGE_SCRIPT } from './plan.ts';

/** Refuses what needs this machine's files or engine, and deletes a sandbox's volumes when it can no longer return. */
export const remoteFeature: Feature = {
  plan({ services }, engine) {
    if (!engine.remote) return undefined;
    const names = Object.keys(services);
    if (names.length > 0) {
      throw new SandboxError(
        'REMOTE_UNSUPPORTED',
        `Services do not run on an engine on another machine: ${names.join(', ')}.`,
        'Run the server on this machine, and name its port in `network.host_ports` in place of [services].',
      );
    }
    return [{ name: "the sandbox's user", script: IMAGE_SCRIPT }];
  },
  async discarded(record) {
    if (record.engine.remote) await backendOf(record.engine).volumes?.remove(record.engine, instanceOf(record));
  },
};
