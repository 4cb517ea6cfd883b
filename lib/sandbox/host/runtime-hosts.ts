import type { Runtime } from '../../runtimes/index.ts';
import { npmRegistries } from './npm.ts';

/** The package registries of some runtimes, as the user's own settings name them, each as `host` or `host:port`. */
export async function runtimeHosts(runtimes: Runtime[], env: NodeJS.ProcessEnv = process.env): Promise<string[]> {
  const npm = (await npmRegistries(env)).map(({ url }) => url);
  return [...new Set(runtimes.flatMap((runtime) => runtime.hosts({ npm, env })))];
}
