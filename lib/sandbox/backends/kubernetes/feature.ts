import type { Feature } from '../../features.ts';
import { SandboxError } from '../../shared/errors.ts';

export const kubernetesFeature: Feature = {
  plan({ network }, { backend }) {
    if (backend !== 'kubernetes' || network.mode !== 'full') return undefined;
    throw new SandboxError(
      'NETWORK_UNSUPPORTED',
      '`network.mode = "full"` would put the sandbox on the cluster\'s own network, beside its other services.',
      'Use "allowlist", and name the hosts in `network.allow`.',
    );
  },
};
