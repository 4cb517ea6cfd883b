import { run } from '../shared/run.ts';

/** No link is followed. What cannot be read is not counted. */
export async function diskUsage(path: string): Promise<number> {
  return 1024 * (Number.parseInt((await run('du', ['-sk', '--', path], { allowFailure: true })).stdout, 10) || 0);
}
