import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { buildSync } from 'esbuild';
import { expect } from 'vitest';
import { until } from '../support/index.ts';
import type { Scene } from './scene.ts';

/** Above the broker's own limit on what it holds, by what Node itself takes. */
const MAX_BROKER_MIB = 500;

/** Has the stand-in take over a sandbox's channel, and returns once it is at work. Gives the function that ends it. */
export async function takeOver(scene: Scene, branch: string, folder: string, mode: string) {
  const outfile = join(folder, 'share/stand-in-worker.cjs');
  buildSync({
    entryPoints: [join(import.meta.dirname, 'stand-in-worker.ts')],
    bundle: true,
    platform: 'node',
    outfile,
  });
  // The command may lose its worker before it has ended.
  await scene.run(
    'exec',
    branch,
    '--',
    'sh',
    '-c',
    `setsid node /share/branch/stand-in-worker.cjs ${mode} 120000 >/dev/null 2>&1 &`,
  );
  await until(() => Number(readFileSync(join(folder, 'share', mode), 'utf8')) > 0);
  return () => {
    for (const { pid, name } of scene.processesOf(branch)) if (name === 'stand-in') process.kill(pid, 'SIGUSR2');
  };
}

/** The sandbox `good` runs commands and syncs, `ls` finishes, and the broker is the same process and small. */
export async function expectOthersWork(scene: Scene, brokerPid: number) {
  const [tip, listing] = await Promise.all([
    scene.sh('good', 'git commit -q --allow-empty -m work && git rev-parse HEAD'),
    scene.ok('ls'),
  ]);
  await until(async () => (await scene.git('rev-parse', 'good')) === tip);
  expect(listing).toMatch(/good +running/);
  expect(listing.replaceAll('\n', '')).not.toMatch(/\p{Cc}/u);
  expect(scene.brokerPid()).toBe(brokerPid);
  expect(scene.brokerMiB().peak).toBeLessThan(MAX_BROKER_MIB);
}
