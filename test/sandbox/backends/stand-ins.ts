import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { release } from 'node:os';
import { dirname, join } from 'node:path';
import { onTestFinished } from 'vitest';
import { makeWorld } from '../../support/index.ts';

export const DOCKER_INFO = {
  ServerVersion: '27.0.0',
  OSType: 'linux',
  OperatingSystem: 'Debian',
  KernelVersion: release(),
  CgroupDriver: 'systemd',
  SecurityOptions: ['name=seccomp,profile=builtin'],
  CpuCfsQuota: true,
  MemoryLimit: true,
  PidsLimit: true,
  NCPU: 2,
  MemTotal: 2 ** 31,
};

/** A machine, for one test, whose PATH holds only the programs that the test writes. This process enters it. */
export function bareMachine(engine?: Parameters<typeof makeWorld>[0]) {
  const world = makeWorld(engine);
  onTestFinished(() => world.cleanup());
  const log = join(world.root, 'calls');
  const bin = world.mkdir(join(world.root, 'stand-ins'));
  world.enter();
  process.env.PATH = bin;
  return {
    world,
    bin,
    /** A shell script that notes each call of itself. */
    program: (name: string, script = '') =>
      world.write(join(bin, name), `#!/bin/sh\nPATH=/usr/bin:/bin\necho "${name} $*" >> ${log}\n${script}\n`, 0o755),
    calls: () => (existsSync(log) ? readFileSync(log, 'utf8').trimEnd().split('\n') : []),
    /** Accepts connections, as a daemon's socket does. */
    async listen(path = join(world.root, 'daemon.sock')) {
      world.mkdir(dirname(path));
      const server = createServer((socket) => socket.destroy());
      await once(server.listen(path), 'listening');
      onTestFinished(() => void server.close());
      return { url: `unix://${path}`, close: () => once(server.close(), 'close') };
    },
  };
}

export const printInfo = (changes = {}) => `echo '${JSON.stringify({ ...DOCKER_INFO, ...changes })}'`;
