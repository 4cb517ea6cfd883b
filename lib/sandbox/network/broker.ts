import { connect } from 'node:net';
import type { Duplex } from 'node:stream';
import type { FeatureLink } from '../broker/features.ts';
import type { Link } from '../broker/link.ts';
import { splice } from '../channel/calls.ts';
import type { BaseRecord } from '../records/record.ts';
import { bareHost } from './address.ts';
import { portOf } from './company-proxy.ts';
import { logPath, PROXY_PORT, readDefaults } from './defaults.ts';
import { NetworkLog } from './log.ts';
import type { SandboxProxy } from './proxy.ts';

type Listener = (client: Duplex) => unknown;

/** Below the channel's own limit, so that a busy sandbox can still call its model and sign. */
const MAX_CONNECTIONS = 512;
const TOO_MANY = `HTTP/1.1 503 A sandbox can hold ${MAX_CONNECTIONS} connections\r\nConnection: close\r\n\r\n`;

/** The proxy, `host_ports` and the host's local registries, for one sandbox. */
export function networkLink(link: Link<BaseRecord>): FeatureLink {
  const { mode, host_ports } = link.record.config.network;
  const defaults = readDefaults(link.record);
  const log = new NetworkLog(logPath(link.record));
  let loading: Promise<SandboxProxy> | undefined;
  // TLS and the rest take time and memory, which a sandbox that makes no connection should not cost.
  const proxy = (): Promise<SandboxProxy> => {
    loading ??= import('./sandbox-proxy.ts').then(({ proxyFor }) => proxyFor(link, defaults, log));
    return loading;
  };

  let open = 0;
  const counted =
    (listener: Listener, refusal = ''): ((client: Duplex) => Promise<void>) =>
    async (client) => {
      if (client.destroyed) return;
      if (open >= MAX_CONNECTIONS) return void client.end(refusal).resume();
      open++;
      client.once('close', () => open--);
      try {
        await listener(client);
      } catch {
        client.destroy();
      }
    };
  const toHost =
    (port: number, host = 'localhost'): Listener =>
    (client) => {
      log.add({ host, port }, 'allowed');
      // A service may listen on either 127.0.0.1 or ::1.
      const address = host.endsWith('localhost') ? 'localhost' : bareHost(host);
      splice(client, connect({ host: address, port, autoSelectFamily: true, allowHalfOpen: true, noDelay: true }));
    };

  const listeners = {
    [PROXY_PORT]: counted(async (client) => (await proxy()).accept(client), TOO_MANY),
  } as NonNullable<FeatureLink['listeners']>;
  if (mode !== 'none') {
    for (const url of defaults.local.map((origin) => new URL(origin))) {
      const standIn: Listener = async (client) => (await proxy()).acceptAs(url, client);
      listeners[portOf(url)] = counted(
        defaults.authenticated.includes(url.origin) ? standIn : toHost(portOf(url), url.hostname),
      );
    }
    for (const port of host_ports) listeners[port] ??= counted(toHost(port));
  }
  return { listeners, close: () => log.save() };
}
