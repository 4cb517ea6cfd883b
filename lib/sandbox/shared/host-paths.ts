import { realpathSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, isAbsolute, join, resolve } from 'node:path';

/** The parts of the state folder that hold what sandboxes wrote. */
const WRITTEN = ['sandboxes', 'folders', 'trash', 'repositories'];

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

/** The folders that hold what sandboxes wrote. */
export function writtenFolders(): string[] {
  return spellingsOf(stateFolder()).flatMap((state) => WRITTEN.map((name) => join(state, name)));
}

/** A path as it is written and, where it exists, as it really is. */
export function spellingsOf(folder: string): string[] {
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

/**
 * An environment in which no variable leads to a file that a sandbox wrote. Every language has its own, such as
 * PYTHONPATH, NODE_OPTIONS and AWS_CONFIG_FILE, so this goes by values. A list loses only those entries.
 */
export function withoutSandboxPaths(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  const places = writtenFolders().map((folder) => `${folder}/`);
  const isOurs = (text: string): boolean => places.some((place) => text.includes(place));
  const entries = Object.entries(env).flatMap(([name, value]) => {
    if (!value || !isOurs(value)) return [[name, value]];
    const rest = value.split(delimiter).filter((entry) => isAbsolute(entry) && !isOurs(entry));
    return rest.length > 0 ? [[name, rest.join(delimiter)]] : [];
  });
  return Object.fromEntries(entries);
}

/** The user that the sandbox's processes are. In a rootless Docker, that is root. */
export function hostUser(): { uid: number; gid: number } {
  return { uid: process.getuid?.() ?? 0, gid: process.getgid?.() ?? 0 };
}
