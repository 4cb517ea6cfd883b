/**
 * Empty, but for our own programs on the host backend, which run from a folder that stands for the sandbox's root.
 */
export const ROOT = /^(.*)\/agent-infra\/control\/[^/]+$/.exec(process.argv[1] ?? '')?.[1] ?? '';

/** Where things are inside every sandbox. */
export const INSIDE = {
  workspace: `${ROOT}/workspace`,
  home: `${ROOT}/home/devuser`,
  shareTasks: `${ROOT}/share/tasks`,
  shareCommon: `${ROOT}/share/common`,
  shareBranch: `${ROOT}/share/branch`,
  /** Each agent is installed in a folder of its name here. */
  agents: `${ROOT}/opt/agent-infra/agents`,
  /** The sandbox's own git directory. */
  git: `${ROOT}/agent-infra/git`,
  /** Read-only object stores that the git directory borrows from. */
  objects: `${ROOT}/agent-infra/objects`,
  /** Read-only files that the host writes: the worker, its socket, and settings. */
  control: `${ROOT}/agent-infra/control`,
  worker: `${ROOT}/agent-infra/control/worker.cjs`,
  /** The host listens here when the channel is a mounted socket. */
  channelSocket: `${ROOT}/agent-infra/control/channel.sock`,
  /** The worker's own sockets, on the sandbox's private /tmp. */
  run: `${ROOT}/tmp/.agent-infra`,
} as const;

/**
 * For our own programs inside. The project's options could break them, and they make no TLS connection, so reading the
 * certificates would only double their start.
 */
export const PLAIN_NODE_ENV = { NODE_OPTIONS: '', NODE_EXTRA_CA_CERTS: '' };

/** The same, to put before a shell's command or after `env`. */
export const PLAIN_NODE = Object.keys(PLAIN_NODE_ENV)
  .map((name) => `${name}=`)
  .join(' ');

/** The same, as a command with Node's arguments. */
export function plainNodeArgv(...args: string[]): string[] {
  return ['sh', '-c', `${PLAIN_NODE} exec node "$@"`, 'sh', ...args];
}

/** Set for the worker of a sandbox that must not outlive its owner. */
export const OWNED_VARIABLE = 'AGENT_INFRA_OWNED';

/** Set under another OCI runtime, where a watch may be granted and then see nothing, as in gVisor. */
export const POLL_VARIABLE = 'AGENT_INFRA_POLL';

export const SANDBOX_USER = 'devuser';
