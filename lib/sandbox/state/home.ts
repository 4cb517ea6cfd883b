import { mkdirSync } from 'node:fs';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';

/** A path in the user's state folder. */
export function statePath(...parts: string[]): string {
  return join(resolve(process.env.AGENT_INFRA_HOME || join(homedir(), '.agent-infra')), ...parts);
}

/** Makes a folder, and its parents, that only the user can enter. */
export function makePrivateFolder(path: string): string {
  mkdirSync(path, { recursive: true, mode: 0o700 });
  return path;
}
