import type { Duplex } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { Peer } from '../channel/calls.ts';
import { connectUnix } from '../channel/unix-socket.ts';
import { INSIDE } from '../shared/layout.ts';

/** Where the engine's `exec` hands the channel to the worker. */
export const RELAY_SOCKET = `${INSIDE.run}/relay.sock`;
/** Where other programs inside call the broker. */
export const CALL_SOCKET = `${INSIDE.run}/call.sock`;

/** Connects as soon as something listens: at once at first, then twice a second. */
export async function connectPatiently(path: string, attempts: number): Promise<Duplex> {
  for (let attempt = 1; ; attempt++) {
    try {
      return await connectUnix(path);
    } catch (error) {
      if (attempt >= attempts) throw error;
      await sleep(Math.min(attempt * 3, 500));
    }
  }
}

/** The broker's services for this sandbox, for a program inside that is not the worker. */
export const host: Peer = Peer.over(() => connectPatiently(CALL_SOCKET, 50));
