import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync } from 'node:fs';
import { type AddressInfo, createServer, type Socket } from 'node:net';
import { userInfo } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll } from 'vitest';
import { findProgram } from './environment.ts';
import { isRoot, type TestEngine } from './machine.ts';
import { makeWorld, type World } from './world.ts';

/** The way to the engine. */
export interface Line {
  /** `down` ends every connection and refuses new ones. `silent` loses their bytes without a word, for good. */
  set(state: 'up' | 'down' | 'silent'): void;
}

/** Writes keys and settings, so that neither end reads any of this machine's. Gives the server's. */
async function configureSsh(world: World, engine: TestEngine, port: number): Promise<string> {
  const file = (name: string): string => join(world.mkdir(join(world.root, 'ssh')), name);
  for (const key of ['host', 'user']) await world.ok('ssh-keygen', ['-q', '-t', 'ed25519', '-N', '', '-f', file(key)]);
  world.write(file('known'), `[127.0.0.1]:${port} ${await world.ok('cat', [file('host.pub')])}\n`);
  const client = [
    ...[`IdentityFile ${file('user')}`, 'IdentitiesOnly yes', 'IdentityAgent none', 'BatchMode yes'],
    ...[`UserKnownHostsFile ${file('known')}`, 'GlobalKnownHostsFile /dev/null', 'KexAlgorithms curve25519-sha256'],
  ];
  // ssh finds its settings by the user database, and not by HOME.
  const wrapper = `#!/bin/sh\nexec ${findProgram('ssh')} -F ${world.write(file('client'), client.join('\n'))} "$@"\n`;
  world.write(join(world.bin, 'ssh'), wrapper, 0o755);
  const server = [
    ...[`HostKey ${file('host')}`, `AuthorizedKeysFile ${file('user.pub')}`, 'StrictModes no', 'UsePAM no'],
    ...['PasswordAuthentication no', 'PermitUserRC no', 'DisableForwarding yes'],
    `SetEnv HOME=${world.mkdir(file('home'))} DOCKER_HOST=${engine.env.DOCKER_HOST} PATH=${world.env.PATH}`,
  ];
  return world.write(file('server'), server.join('\n'));
}

/** A world whose Docker is the test engine, reached through an sshd of its own on loopback. */
export function useSshWorld(
  engine: TestEngine,
  config: Parameters<typeof makeWorld>[1] = {},
): { world: World; line: Line } {
  const world = makeWorld(engine, config);
  const connections = new Map<Socket, () => void>();
  let [state, settings] = ['up', ''];
  const server = createServer({ allowHalfOpen: true, noDelay: true }, (socket) => {
    socket.on('error', () => {});
    if (state !== 'up') return void socket.destroy();
    const sshd = spawn(findProgram('sshd') ?? 'sshd', ['-i', '-f', settings], {
      env: {},
      stdio: ['pipe', 'pipe', 'ignore'],
    });
    socket.pipe(sshd.stdin.on('error', () => {}));
    sshd.stdout.pipe(socket);
    connections.set(socket, () => {
      socket.unpipe().resume();
      sshd.stdout.unpipe().resume();
    });
    socket.on('close', () => connections.delete(socket) && sshd.stdin.destroy());
  });
  const line: Line = {
    set(next) {
      state = next;
      for (const [socket, silence] of connections) {
        if (next === 'down') socket.destroy();
        if (next === 'silent') silence();
      }
    },
  };

  beforeAll(async () => {
    if (isRoot) mkdirSync('/run/sshd', { recursive: true });
    await once(server.listen(0, '127.0.0.1'), 'listening');
    const { port } = server.address() as AddressInfo;
    settings = await configureSsh(world, engine, port);
    world.env.DOCKER_HOST = `ssh://${userInfo().username}@127.0.0.1:${port}`;
  });
  afterAll(async () => {
    line.set('up');
    await world.ai(['sandbox', 'rm', '--all', '--force']);
    // Not `prune`, which would take the images too.
    const owner = (await world.run('readlink', [join(world.state, 'owner')])).stdout.trim();
    const script = 'docker volume ls -q --filter "label=agent-infra.owner=$0" | xargs -r docker volume rm';
    await world.run('sh', ['-c', script, owner], { env: engine.env });
    await world.cleanup();
    line.set('down');
    server.close();
  });
  return { world, line };
}
