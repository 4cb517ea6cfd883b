import { mkdirSync } from 'node:fs';
import { isAbsolute, join, resolve } from 'node:path';
import { SandboxError } from '../shared/errors.ts';
import { stateFolder } from '../shared/host-paths.ts';

/** False where `statePath` would throw. */
export function hasStateFolder(): boolean {
  return isAbsolute(stateFolder());
}

/** A path in the user's state folder. */
export function statePath(...parts: string[]): string {
  if (hasStateFolder()) return join(resolve(stateFolder()), ...parts);
  const message = `AGENT_INFRA_HOME is ${JSON.stringify(stateFolder())}, which is another folder from each place that you run in.`;
  throw new SandboxError('INVALID_STATE_FOLDER', message, 'Set it to an absolute path.');
}

/** Makes a folder, and its parents, that only the user can enter. */
export function makePrivateFolder(path: string): string {
  mkdirSync(path, { recursive: true, mode: 0o700 });
  return path;
}
