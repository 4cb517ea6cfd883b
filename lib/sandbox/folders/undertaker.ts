import { spawn } from 'node:child_process';
import { brokerArguments, helperEnv } from '../broker/client.ts';
import { makePrivateFolder, statePath } from '../state/home.ts';

/**
 * Leaves a shell that starts a broker, which clears up, if this process ends and the sandbox's folder is still there.
 * Gives a function that dismisses it.
 */
export function arrangeUndertaker(folder: string): () => void {
  makePrivateFolder(statePath('run'));
  const args = ['-c', 'read -r never; [ ! -e "$0" ] || exec "$@"', folder, process.execPath, ...brokerArguments()];
  const child = spawn('/bin/sh', args, {
    cwd: '/',
    env: helperEnv(),
    detached: true,
    stdio: ['pipe', 'ignore', 'ignore'],
  });
  child.on('error', () => {}).unref();
  return () => void child.kill();
}
