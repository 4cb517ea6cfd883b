import { join } from 'node:path';
import { buildSync } from 'esbuild';
import type { World } from '../../support/index.ts';

/** Calls a backend from another process, as the world's user. */
export function driverFor(world: World, backend = world.engine?.backend) {
  const program = join(world.root, 'driver.cjs');
  buildSync({
    entryPoints: [join(import.meta.dirname, 'driver-main.ts')],
    bundle: true,
    platform: 'node',
    outfile: program,
  });
  const driver = {
    node: process.execPath,
    env: {},
    run: (call: unknown[], input?: Uint8Array) =>
      world.run(driver.node, [program, JSON.stringify([{ backend }, ...call])], { env: driver.env, input }),
    async call(...call: unknown[]) {
      const { stdout, output } = await driver.run(call);
      const { value, error } = JSON.parse(stdout || JSON.stringify({ error: { message: output } }));
      if (error) throw Object.assign(new Error(error.message), error);
      return value;
    },
  };
  return driver;
}

export function planIn(world: World, changes: object) {
  return {
    name: `contract-${world.root.slice(-6).toLowerCase()}`,
    folder: world.mkdir(join(world.root, 'private')),
    hostname: 'box',
    mounts: [],
    limits: {},
    shmBytes: 32 * 2 ** 20,
    env: {},
    labels: {},
    user: world.engine?.user ?? { uid: process.getuid(), gid: process.getgid() },
    relabel: true,
    ...changes,
  };
}
