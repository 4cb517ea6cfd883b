import { createServer, type Server } from 'node:net';
import { type Services, splice } from '../channel/calls.ts';
import { listen, listenUnix } from '../channel/unix-socket.ts';
import { ROOT } from '../shared/layout.ts';
import { broker } from './broker-channel.ts';

/** They stay open while the broker is away, so that a client waits instead of being refused. */
const servers = new Map<string, Server>();

async function open(address: string): Promise<void> {
  const server = createServer({ allowHalfOpen: true, noDelay: true }, (client) => {
    client.on('error', () => {});
    broker.open('connection', { address }).then(
      ({ stream }) => splice(client, stream),
      () => client.destroy(),
    );
  });
  await (address.startsWith('/')
    ? listenUnix(server, address)
    : listen(server, { host: '127.0.0.1', port: Number(address) }));
  servers.set(address, server);
}

export const listenerServices: Services = {
  /** Listens on exactly these loopback ports and socket paths, and hands each connection to the broker. */
  async listen({ addresses }: { addresses: string[] }): Promise<void> {
    // On the host backend these would be the machine's own ports, open to every user of it.
    if (ROOT) return;
    for (const [address, server] of servers) {
      if (!addresses.includes(address) && servers.delete(address)) server.close();
    }
    await Promise.all(addresses.filter((address) => !servers.has(address)).map(open));
  },
};
