import type { Feature } from '../features.ts';
import { formatGitConfig, toEntries } from '../gitconfig/format.ts';
import type { GitConfigEntry } from '../gitconfig/host-config.ts';
import { INSIDE, PLAIN_NODE } from '../shared/layout.ts';
import { listRemotes, type Remote } from './remote-list.ts';

const FILE = 'gitconfig-remotes';

/**
 * For the project's own config inside. In the global one, every other repository there would get these remotes, and
 * `git remote get-url` would not know them.
 */
export const INCLUDE_REMOTES: GitConfigEntry = { key: 'include.path', value: `${INSIDE.control}/${FILE}` };

const HELPERS = toEntries({
  // Git runs the helper as `git remote-agent-infra`, so an alias finds it whatever PATH is.
  'alias.remote-agent-infra': `!${PLAIN_NODE} exec node ${INSIDE.worker} git-remote`,
  'lfs.standalonetransferagent': 'agent-infra',
  'lfs.customtransfer.agent-infra.path': 'env',
  'lfs.customtransfer.agent-infra.args': `${PLAIN_NODE} node ${INSIDE.worker} git-lfs`,
  'lfs.customtransfer.agent-infra.concurrent': 'false',
  'lfs.locksverify': 'false',
  'push.default': 'current',
});

function remoteEntries({ name, url, tracking, promisor, filter }: Remote): GitConfigEntry[] {
  return [
    // `vcs` sends git to our helper and leaves the URL as it is, for people and for gh to read.
    ...toEntries({ url, vcs: 'agent-infra', promisor: promisor ? 'true' : undefined, partialclonefilter: filter }),
    ...tracking.map((value) => ({ key: 'fetch', value })),
  ].map(({ key, value }) => ({ key: `remote.${name}.${key}`, value }));
}

/** Gives the project inside the host's remotes and LFS content, reached through the host. */
export const remotesFeature: Feature = {
  prepare(_record, { hostGitConfig }) {
    const entries = [...HELPERS, ...listRemotes(hostGitConfig).flatMap(remoteEntries)];
    return { files: { [FILE]: formatGitConfig(entries) } };
  },
};
