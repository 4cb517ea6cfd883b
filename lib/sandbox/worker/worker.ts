import { mkdirSync } from 'node:fs';
import { createServer } from 'node:net';
import type { Duplex } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { type Services, splice } from '../channel/calls.ts';
import { listenUnix } from '../channel/unix-socket.ts';
import { INSIDE, OWNED_VARIABLE } from '../shared/layout.ts';
import { activityServices, sendActivity, watchActivity } from './activity.ts';
import { channel } from './broker-channel.ts';
import { connectServices } from './connect.ts';
import { fileServices } from './files/services.ts';
import { gitServices } from './git/services.ts';
import { listenerServices } from './listeners.ts';
import { stockPipes } from './pipes.ts';
import { processServices } from './processes.ts';
import { remoteServices } from './remote.ts';
import { setupServices } from './setup.ts';
import { CALL_SOCKET, connectPatiently, RELAY_SOCKET } from './sockets.ts';
import { usageServices } from './usage.ts';

const CHECK_MS = 5000;
const ABANDONED_MS = 60_000;

const services: Services = {
  ping: () => true,
  ...processServices,
  ...fileServices,
  ...gitServices,
  ...listenerServices,
  ...connectServices,
  ...remoteServices,
  ...setupServices,
  ...activityServices,
  ...usageServices,
};

function serveBroker(connection: Duplex): Promise<void> {
  const closed = channel.serve(connection, services);
  sendActivity();
  return closed;
}

/** The broker removes a sandbox whose owner has died. This is for when it died too, as in a container that was killed. */
function endWhenAbandoned(): void {
  let alone = 0;
  setInterval(() => {
    alone = channel.session && !channel.session.destroyed ? 0 : alone + 1;
    if (alone * CHECK_MS > ABANDONED_MS) process.exit(1);
  }, CHECK_MS);
}

/** The long-lived process inside a sandbox. */
export async function runWorker([transport, NODE_OPTIONS, NODE_EXTRA_CA_CERTS]: string[]): Promise<void> {
  // These are for commands. They came as arguments, since one could break the worker and the other slows its start.
  for (const [name, value] of Object.entries({ NODE_OPTIONS, NODE_EXTRA_CA_CERTS })) {
    if (value) process.env[name] = value;
    else delete process.env[name];
  }
  // Agents tidy up with `pkill node`.
  process.title = 'ai-worker';
  process.on('uncaughtException', (error) => console.error(error));
  if (process.env[OWNED_VARIABLE]) endWhenAbandoned();
  mkdirSync(INSIDE.run, { recursive: true });
  const calls = createServer({ allowHalfOpen: true }, (caller) => {
    caller.on('error', () => {});
    channel.connect().then(
      (stream) => splice(caller, stream),
      () => caller.destroy(),
    );
  });
  await listenUnix(calls, CALL_SOCKET);
  void stockPipes();
  watchActivity();
  if (transport === 'exec') {
    await listenUnix(
      createServer((connection) => void serveBroker(connection)),
      RELAY_SOCKET,
    );
    return;
  }
  for (;;) {
    const pause = sleep(50);
    await serveBroker(await connectPatiently(INSIDE.channelSocket, Number.POSITIVE_INFINITY));
    await pause;
  }
}
