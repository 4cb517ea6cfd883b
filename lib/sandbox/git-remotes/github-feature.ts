import type { BrokerFeature } from '../broker/features.ts';
import type { Feature } from '../features.ts';
import type { SandboxRecord } from '../records/record.ts';
import { INSIDE } from '../shared/layout.ts';
import { isOnline } from './access.ts';

const SOCKET = `${INSIDE.run}/github.sock`;
const PLACEHOLDER = 'added-by-the-host';

function enabled(record: SandboxRecord): boolean {
  return record.config.github.enabled && isOnline(record);
}

/** Points gh inside at the host. With a version in its settings, gh does not try to rewrite them. */
export const githubFeature: Feature = {
  prepare(record) {
    if (!enabled(record)) return {};
    const { GH_HOST } = process.env;
    return {
      files: { 'gh/config.yml': `version: "1"\nhttp_unix_socket: ${SOCKET}\n` },
      env: {
        GH_CONFIG_DIR: `${INSIDE.control}/gh`,
        GH_NO_UPDATE_NOTIFIER: '1',
        GH_TOKEN: PLACEHOLDER,
        ...(GH_HOST && { GH_HOST, GH_ENTERPRISE_TOKEN: PLACEHOLDER }),
      },
    };
  },
};

export const githubLink: BrokerFeature = async (link) => {
  if (!enabled(link.record)) return {};
  const server = (await import('./github.ts')).githubServer(() => link.hostEnv);
  return { listeners: { [SOCKET]: (stream) => server.emit('connection', stream) } };
};
