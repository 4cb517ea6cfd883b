import { execa } from 'execa';
import type { StartedEngine } from './client.ts';

export async function startBubblewrap(): Promise<StartedEngine> {
  await execa('bwrap', ['--unshare-all', '--ro-bind', '/', '/', 'true']);
  return { engine: { name: 'bubblewrap', backend: 'bubblewrap', env: {} } };
}
