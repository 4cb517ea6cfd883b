import { join } from 'node:path';
import { afterAll, beforeAll } from 'vitest';
import type { TestEngine } from './machine.ts';
import { type Line, removeVolumes, startSshd } from './sshd.ts';
import { makeWorld, type World } from './world.ts';

/** A world whose Docker is the test engine, reached through an sshd of its own on loopback. */
export function useSshWorld(
  engine: TestEngine,
  config: Parameters<typeof makeWorld>[1] = {},
): { world: World; line: Line } {
  const world = makeWorld(engine, config);
  let sshd: Awaited<ReturnType<typeof startSshd>>;
  beforeAll(async () => {
    sshd = await startSshd(world, engine);
  });
  afterAll(async () => {
    sshd.set('up');
    await world.ai(['sandbox', 'rm', '--all', '--force']);
    await removeVolumes(engine, (await world.run('readlink', [join(world.state, 'owner')])).stdout.trim());
    await world.cleanup();
    sshd.stop();
  });
  return { world, line: { set: (state) => sshd.set(state) } };
}
