import { expect } from 'vitest';
import type { Result, RunOptions, World } from './world.ts';

/** A sandbox, driven through the CLI as a user would. */
export interface Box {
  repo: string;
  branch: string;
  worktree: string;
  /** `ai sandbox <command> <branch> …`. */
  ai(command: string, ...args: string[]): Promise<Result>;
  exec(argv: string[], options?: RunOptions): Promise<Result>;
  /** Runs a script inside that must succeed, and returns its trimmed stdout. */
  sh(script: string): Promise<string>;
  /** Runs a script that must succeed in the host's worktree. */
  host(script: string): Promise<string>;
  /** Its entry in `ls --json`. */
  info(): Promise<Record<string, unknown>>;
}

export async function createBox(world: World, repo: string, branch: string, ...flags: string[]): Promise<Box> {
  const cwd = repo;
  const { worktree } = JSON.parse(await world.ok('ai', ['sandbox', 'create', branch, '--json', ...flags], { cwd }));
  const exec: Box['exec'] = (argv, options) =>
    world.ai(['sandbox', 'exec', branch, '--', ...argv], { cwd, ...options });
  return {
    repo,
    branch,
    worktree,
    exec,
    ai: (command, ...args) => world.ai(['sandbox', command, branch, ...args], { cwd }),
    async sh(script) {
      const { exitCode, stdout, output } = await exec(['sh', '-ec', script]);
      expect(exitCode, `${script}\n${output}`).toBe(0);
      return stdout.trimEnd();
    },
    host: (script) => world.ok('sh', ['-ec', script], { cwd: worktree }),
    async info() {
      const all = JSON.parse(await world.ok('ai', ['sandbox', 'ls', '--json'], { cwd }));
      return all.find((each: { branch: string }) => each.branch === branch);
    },
  };
}
