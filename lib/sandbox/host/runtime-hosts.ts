import { homedir } from 'node:os';
import { readerOf } from '../../runtimes/files.ts';
import type { Runtime } from '../../runtimes/index.ts';
import { npmRegistries } from './npm.ts';

/** The package registries of some runtimes, as the user's own settings name them, each as `host` or `host:port`. */
export async function runtimeHosts(runtimes: Runtime[], env: NodeJS.ProcessEnv = process.env): Promise<string[]> {
  const npm = (await npmRegistries(env)).map(({ url }) => url);
  const read = readerOf(env.HOME || homedir());
  return [...new Set(runtimes.flatMap((runtime) => runtime.hosts({ npm, env, read })))];
}
