import { posix } from 'node:path';
import type { Mount, Plan } from '../backends/types.ts';
import { SandboxError } from '../shared/errors.ts';
import { isWithin } from '../shared/host-paths.ts';
import { INSIDE, SANDBOX_USER } from '../shared/layout.ts';

/** The host's user means nothing there, and clusters refuse root. */
const USER = { uid: 1000, gid: 1000 };
const VOLUMES = [INSIDE.workspace, INSIDE.home, '/share', '/agent-infra'];

/** The control files that are mounted elsewhere too. Here the image has links to them, which may dangle. */
const LINKED: Record<string, string> = {
  '/etc/mavenrc': 'mavenrc',
  '/.cargo/config.toml': 'cargo.toml',
  '/etc/profile.d/agent-infra-env.sh': 'profile.sh',
};
const LINKS = Object.entries(LINKED).map(
  ([path, name]) => `mkdir -p ${posix.dirname(path)}; ln -sf ${INSIDE.control}/${name} ${path}`,
);

/** Makes the user, and the folders from which a new volume takes its owner. */
export const IMAGE_SCRIPT = `for file in passwd group; do
  grep -Ev '^(${SANDBOX_USER}:|[^:]*:[^:]*:${USER.uid}:)' /etc/$file >"$TMPDIR/$file" || true
  cat "$TMPDIR/$file" >/etc/$file
done
echo '${SANDBOX_USER}:x:${USER.uid}:${USER.gid}::${INSIDE.home}:/bin/sh' >>/etc/passwd
echo '${SANDBOX_USER}:x:${USER.gid}:' >>/etc/group
${LINKS.join('\n')}
rm -rf ${VOLUMES.join(' ')}
mkdir -p ${VOLUMES.join(' ')}
chown ${USER.uid}:${USER.gid} ${VOLUMES.join(' ')}`;

/** A host folder that is sent in place of being mounted. */
export interface Copy {
  source: string;
  target: string;
  /** `replace` the folder whole, fill it `once` for the sandbox's life, or add the files that are `missing`. */
  how: 'replace' | 'once' | 'missing';
}

/** Git fills these, and the workspace. */
const NOT_COPIED = [INSIDE.git, INSIDE.objects, `${INSIDE.control}/stores`];

function copyOf({ source, target, ours }: Mount): Copy[] {
  if (ours && ['/etc/passwd', '/etc/group', ...Object.keys(LINKED)].includes(target)) return [];
  if (ours && isWithin(target, INSIDE.workspace)) return [];
  if (NOT_COPIED.some((folder) => isWithin(target, folder))) return [];
  if (target === INSIDE.control) return [{ source, target, how: 'replace' }];
  if (ours && isWithin(target, INSIDE.home)) return [{ source, target, how: 'once' }];
  if ([INSIDE.shareTasks, INSIDE.shareCommon, INSIDE.shareBranch].some((folder) => folder === target))
    return [{ source, target, how: 'missing' }];
  throw new SandboxError(
    'REMOTE_UNSUPPORTED',
    `An engine on another machine cannot mount ${source} at ${target}.`,
    'Leave that mount out, or use an engine on this machine.',
  );
}

const READY_VARIABLE = 'AGENT_INFRA_READY_FILE';

/**
 * A command that waits for this start's files, and fails if they take over two seconds. Before they come the volume has
 * the last run's, which the agent could write, and a pod has not been found to be isolated.
 */
export function onceReady(command: string[]): string[] {
  const wait = `n=0; until [ -e "$${READY_VARIABLE}" ]; do [ $((n += 1)) -le 100 ] || exit; sleep 0.02; done`;
  return ['sh', '-c', `${wait}; exec "$@"`, 'sh', ...command];
}

/**
 * Turns a plan for this machine into one that has no mounts, and the copies that stand in for them. Its command waits
 * for the file `ready`, which is to be sent last.
 */
export function remotePlanOf(local: Plan, ready: string): { plan: Plan; copies: Copy[] } {
  const wait = ['sh', '-c', 'until [ -e "$0" ]; do sleep 0.02; done; exec "$@"', ready];
  const env = { ...local.env, [READY_VARIABLE]: ready };
  return {
    plan: { ...local, env, mounts: [], volumes: VOLUMES, user: USER, command: [...wait, ...local.command] },
    copies: local.mounts.flatMap(copyOf),
  };
}
