import type { BackendName } from '../../backends/types.ts';
import { setting, whenLooser } from '../setting.ts';
import { flag, oneOf, text } from '../values.ts';

export const backend = setting(
  oneOf<'auto' | BackendName>(['auto', 'docker', 'podman', 'bubblewrap', 'kubernetes', 'host']),
  {
    default: 'auto',
    onlyUser: (value) => value === 'host',
    trust: (value, own) => value !== own && (own !== 'auto' || value === 'kubernetes'),
    risk: 'replaces the backend that you chose',
  },
);

export const engine = setting(text, { trust: 'user' });

export const channel = setting(oneOf(['socket', 'exec']), { risk: 'changes how the host reaches the sandbox' });

export const spare = setting(flag, {
  default: true,
  trust: whenLooser([false, true]),
  risk: 'keeps a container running that you turned off',
});
