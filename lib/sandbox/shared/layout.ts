/** Where things are inside every sandbox. */
export const INSIDE = {
  workspace: '/workspace',
  home: '/home/devuser',
  shareTasks: '/share/tasks',
  shareCommon: '/share/common',
  shareBranch: '/share/branch',
  /** Each agent is installed in a folder of its name here. */
  agents: '/opt/agent-infra/agents',
  /** The sandbox's own git directory. */
  git: '/agent-infra/git',
  /** Read-only object stores that the git directory borrows from. */
  objects: '/agent-infra/objects',
  /** Read-only files that the host writes: the worker, its socket, and settings. */
  control: '/agent-infra/control',
  worker: '/agent-infra/control/worker.cjs',
  /** The host listens here when the channel is a mounted socket. */
  channelSocket: '/agent-infra/control/channel.sock',
  /** The worker's own sockets, on the sandbox's private /tmp. */
  run: '/tmp/.agent-infra',
} as const;

export const SANDBOX_USER = 'devuser';
