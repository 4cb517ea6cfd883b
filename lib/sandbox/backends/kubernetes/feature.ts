import type { Feature } from '../../features.ts';
import { SandboxError } from '../../shared/errors.ts';

export const kubernetesFeature: Feature = {
  async plan({ network }, engine) {
    if (engine.backend !== 'kubernetes') return undefined;
    if (network.mode === 'full') {
      throw new SandboxError(
        'NETWORK_UNSUPPORTED',
        '`network.mode = "full"` would put the sandbox on the cluster\'s own network, beside its other services.',
        'Use "allowlist", and name the hosts in `network.allow`.',
      );
    }
    (await import('./isolation.ts')).askForPolicies(engine);
    return undefined;
  },
};
