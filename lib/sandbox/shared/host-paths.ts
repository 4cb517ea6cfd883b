import { realpathSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, isAbsolute, join, resolve } from 'node:path';

export function isWithin(path: string, folder: string): boolean {
  return `${path}/`.startsWith(folder.endsWith('/') ? folder : `${folder}/`);
}

export function homeOf(env: NodeJS.ProcessEnv): string {
  return env.HOME || homedir();
}

/** Expands the `~/` of a path in a settings file. */
export function expandHome(path: string, env: NodeJS.ProcessEnv): string {
  return path.replace(/^~(?=\/|$)/, () => homeOf(env));
}

/** The state folder as the user named it. `statePath` checks it. */
export function stateFolder(): string {
  return process.env.AGENT_INFRA_HOME || join(homedir(), '.agent-infra');
}

function spellingsOf(folder: string): string[] {
  try {
    return [resolve(folder), realpathSync.native(folder)];
  } catch {
    return [resolve(folder)];
  }
}

/**
 * The folders on PATH, without those that may hold what a sandbox wrote: relative ones, and any in a worktree, where
 * npx, direnv or a Python environment puts one.
 */
export function pathFolders(env: NodeJS.ProcessEnv = process.env): string[] {
  const ours = spellingsOf(stateFolder());
  return (env.PATH ?? '')
    .split(delimiter)
    .filter((folder) => isAbsolute(folder) && !ours.some((state) => isWithin(resolve(folder), state)));
}

/** An environment in which neither a program nor its children find a sandbox's file by name. */
export function withSafePath(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  // An empty PATH would mean the current folder.
  return env.PATH === undefined ? env : { ...env, PATH: pathFolders(env).join(delimiter) || '/dev/null' };
}
