import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync } from 'node:fs';
import { type AddressInfo, createServer, type Socket } from 'node:net';
import { userInfo } from 'node:os';
import { join } from 'node:path';
import { records } from '../../lib/sandbox/shared/text.ts';
import { client as engineClient, succeeds } from './engines/client.ts';
import { findProgram } from './environment.ts';
import { isRoot, type TestEngine } from './machine.ts';
import type { World } from './world.ts';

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

/** Has the world reach the test engine's Docker through an sshd of its own, on loopback. */
export async function startSshd(world: World, engine: TestEngine): Promise<Line & { stop(): void }> {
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

  if (isRoot) mkdirSync('/run/sshd', { recursive: true });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address() as AddressInfo;
  settings = await configureSsh(world, engine, port);
  world.env.DOCKER_HOST = `ssh://${userInfo().username}@127.0.0.1:${port}`;
  const stop = (): void => {
    line.set('down');
    server.close();
  };
  return { ...line, stop };
}

/** Removed sandboxes leave their volumes. Not `prune`, which would take the images too. */
export async function removeVolumes(engine: TestEngine, owner: string): Promise<void> {
  const names = await engineClient(engine, ['volume', 'ls', '--quiet', `--filter=label=agent-infra.owner=${owner}`]);
  if (names) await succeeds(engineClient(engine, ['volume', 'rm', ...records(names)]));
}
