import { shellLine } from '../shared/text.ts';
import { host } from './sockets.ts';

/** Prints `[env]` for a shell that the worker did not start, such as an attached editor's. */
export async function printEnv(): Promise<void> {
  for (const [name, value] of Object.entries(await host.call<Record<string, string>>('env', {}, { timeoutMs: 5000 })))
    console.log(shellLine(['export', `${name}=${value}`]));
}
