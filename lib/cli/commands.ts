import type { Command } from './command.ts';

interface Entry {
  summary: string;
  load(): Promise<{ command: Command }>;
}

/** Every `ai sandbox` command, in the order of the help. Only the one that is asked for is loaded. */
export const COMMANDS: Record<string, Entry> = {
  create: { summary: 'Give a branch its own worktree and sandbox', load: () => import('./commands/create.ts') },
  exec: { summary: 'Run a command, or open a shell, in a sandbox', load: () => import('./commands/exec.ts') },
  run: { summary: 'Run a command on this folder in a throwaway sandbox', load: () => import('./commands/run.ts') },
  agent: { summary: 'Run a coding agent in yolo mode in a sandbox', load: () => import('./commands/agent.ts') },
  logs: { summary: "Show a headless agent's output", load: () => import('./commands/logs.ts') },
  login: {
    summary: "Sign in to an agent's subscription, for all sandboxes",
    load: () => import('./commands/login.ts'),
  },
  diff: { summary: "Show a sandbox's work against its base", load: () => import('./commands/diff.ts') },
  merge: { summary: "Land a sandbox's branch, after an optional check", load: () => import('./commands/merge.ts') },
  checkpoint: { summary: "Save a sandbox's HEAD, index and files", load: () => import('./commands/checkpoint.ts') },
  rollback: { summary: 'Return a sandbox to a checkpoint', load: () => import('./commands/rollback.ts') },
  ls: { summary: 'List sandboxes', load: () => import('./commands/ls.ts') },
  top: { summary: 'Watch every sandbox and its agent, live', load: () => import('./commands/top.ts') },
  race: { summary: 'Give a task to several agents, and merge the best', load: () => import('./commands/race.ts') },
  rm: { summary: 'Remove sandboxes; they can be restored for 14 days', load: () => import('./commands/rm.ts') },
  restore: { summary: 'Bring a removed sandbox back', load: () => import('./commands/restore.ts') },
  prune: { summary: 'Clear leftovers, unused images and old trash', load: () => import('./commands/prune.ts') },
  start: { summary: 'Start stopped sandboxes', load: () => import('./commands/start.ts') },
  stop: { summary: 'Stop sandboxes, keeping their files', load: () => import('./commands/stop.ts') },
  rebuild: { summary: 'Replace the container, keeping worktree and home', load: () => import('./commands/rebuild.ts') },
  setup: { summary: "Run a sandbox's setup commands again", load: () => import('./commands/setup.ts') },
  add: { summary: "Add system packages to a sandbox's image", load: () => import('./commands/add.ts') },
  sync: { summary: 'Sync commits now, or settle a paused sync', load: () => import('./commands/sync.ts') },
  net: { summary: 'Show what a sandbox connected to, and allow more', load: () => import('./commands/net.ts') },
  port: { summary: 'Forward a port of a sandbox to this machine', load: () => import('./commands/port.ts') },
  open: { summary: 'Attach VS Code or Cursor to a sandbox', load: () => import('./commands/open.ts') },
  sign: { summary: "Sign a branch's unsigned commits on the host", load: () => import('./commands/sign.ts') },
  mcp: { summary: 'Serve sandboxes to an agent, as an MCP server', load: () => import('./commands/mcp.ts') },
  path: { summary: "Print the path of a sandbox's worktree", load: () => import('./commands/path.ts') },
  init: { summary: 'Write a starter settings file', load: () => import('./commands/init.ts') },
  trust: {
    summary: "Show and trust what the repository's settings ask for",
    load: () => import('./commands/trust.ts'),
  },
  doctor: {
    summary: 'Check this machine, and name the fix for each problem',
    load: () => import('./commands/doctor.ts'),
  },
};

/** Other tools' names for the same commands. */
export const ALIASES: Record<string, string> = { list: 'ls', remove: 'rm', shell: 'exec' };
