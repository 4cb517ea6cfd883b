import { join } from 'node:path';
import { isolates } from '../backends/index.ts';
import { resolveLimits } from '../backends/limits.ts';
import type { Engine, Mount, Plan } from '../backends/types.ts';
import type { Contribution } from '../features.ts';
import { engineNetworkOf } from '../policy/feature.ts';
import { shortHash, slug } from '../records/names.ts';
import { type BaseRecord, foldersOf, instanceOf, worktreeGitDir } from '../records/record.ts';
import { ownerId } from '../remote/owner.ts';
import { hostUser } from '../shared/host-paths.ts';
import { INSIDE, PLAIN_NODE, SANDBOX_USER } from '../shared/layout.ts';
import { statePath } from '../state/home.ts';

export const SANDBOX_LABEL = 'agent-infra.sandbox';

/** Marks what one state folder made, so that `prune` touches nobody else's. */
export function ownerLabel(engine?: Engine): [name: string, value: string] {
  return ['agent-infra.owner', engine?.remote ? ownerId() : shortHash(statePath())];
}

const writable = (source: string, target: string): Mount => ({ source, target, readOnly: false, ours: true });

/** A branch's own folders, for the sandbox that has this control folder. */
export function branchMounts(record: BaseRecord, control: string): Mount[] {
  const folders = foldersOf(record);
  return [
    writable(folders.workspace, INSIDE.workspace),
    { ...writable(join(control, 'gitfile'), `${INSIDE.workspace}/.git`), readOnly: true },
    writable(isolates(record.engine) ? folders.git : worktreeGitDir(record), INSIDE.git),
    writable(folders.shareCommon, INSIDE.shareCommon),
    writable(folders.shareBranch, INSIDE.shareBranch),
  ];
}

/** Everything that is fixed when the sandbox starts. One without git has its workspace among the mounts `added`. */
export function planOf(record: BaseRecord, added: Contribution[]): Plan {
  const { engine, config, branch } = record;
  const folders = foldersOf(record);
  const control = (name: string, target: string): Mount => ({
    ...writable(join(folders.control, name), target),
    readOnly: true,
  });
  return {
    ...instanceOf(record),
    image: record.image,
    hostname: `sandbox-${slug(branch ?? record.id, 40)}`,
    mounts: [
      ...(branch === undefined ? [] : branchMounts(record, folders.control)),
      writable(folders.home, INSIDE.home),
      control('', INSIDE.control),
      control('passwd', '/etc/passwd'),
      control('group', '/etc/group'),
      ...added.flatMap(({ mounts }) => mounts ?? []),
    ],
    limits: resolveLimits(engine, config.limits),
    shmBytes: 1024 ** 3,
    network: added.some(({ network }) => network),
    engineNetwork: engineNetworkOf(config),
    readOnlyRoot: config.policy.read_only_root,
    ociRuntime: config.policy.oci_runtime,
    env: {
      HOME: INSIDE.home,
      USER: SANDBOX_USER,
      LANG: 'C.UTF-8',
      ...Object.assign({}, ...added.map(({ env }) => env)),
    },
    labels: { ...config.policy.labels, ...Object.fromEntries([ownerLabel(engine), [SANDBOX_LABEL, record.name]]) },
    user: hostUser(),
    relabel: config.selinux.relabel,
    ...(engine.backend === 'kubernetes' && { kubernetes: config.kubernetes }),
    // A worker that is killed comes back. One that cannot start ends the sandbox, which reports why.
    command: [
      'sh',
      '-c',
      `while ${PLAIN_NODE} node "$@" "$NODE_OPTIONS" "$NODE_EXTRA_CA_CERTS"; [ $? -gt 128 ]; do sleep 0.2; done`,
      'sh',
      INSIDE.worker,
      'serve',
      engine.channel,
    ],
  };
}
