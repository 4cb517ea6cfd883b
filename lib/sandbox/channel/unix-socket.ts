import { closeSync, openSync, rmSync } from 'node:fs';
import { connect, type ListenOptions, type Server, type Socket } from 'node:net';
import { basename, dirname } from 'node:path';
import { SandboxError } from '../shared/errors.ts';

const MAX_ADDRESS_BYTES = 103;

/** Gives an address for a socket path of any length, good until `release` is called. */
function addressOf(path: string): { address: string; release(): void } {
  if (Buffer.byteLength(path) <= MAX_ADDRESS_BYTES) return { address: path, release: () => {} };
  if (process.platform !== 'linux') {
    throw new SandboxError('PATH_TOO_LONG', `${path} is too long for a socket.`, 'Set a shorter AGENT_INFRA_HOME.');
  }
  const folder = openSync(dirname(path), 'r');
  return { address: `/proc/self/fd/${folder}/${basename(path)}`, release: () => closeSync(folder) };
}

export async function connectUnix(path: string): Promise<Socket> {
  const { address, release } = addressOf(path);
  try {
    return await new Promise((resolve, reject) => {
      const socket: Socket = connect({ path: address, allowHalfOpen: true }, () => resolve(socket)).on('error', reject);
    });
  } finally {
    release();
  }
}

export function listen(server: Server, options: ListenOptions): Promise<void> {
  return new Promise((resolve, reject) => server.on('error', reject).listen(options, resolve));
}

/** Listens on a path, in place of any socket that a killed process left there. */
export function listenUnix(server: Server, path: string): Promise<void> {
  rmSync(path, { force: true });
  const { address, release } = addressOf(path);
  return listen(server.once('close', release), { path: address, backlog: 1024 });
}
