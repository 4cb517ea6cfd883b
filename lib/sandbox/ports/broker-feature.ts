import { createServer, type Server } from 'node:net';
import type { FeatureLink } from '../broker/features.ts';
import type { Link } from '../broker/link.ts';
import { splice } from '../channel/calls.ts';
import { listen } from '../channel/unix-socket.ts';
import type { BaseRecord } from '../records/record.ts';
import { codeOf, SandboxError, toSandboxError } from '../shared/errors.ts';
import { candidatePorts, type Forward, readForwards, type StoredForward, saveForwards } from './forwards.ts';

const MAX_FORWARDS = 100;
const MAX_CONNECTIONS = 512;
const ATTEMPTS = 20;

/** Serves ports of the sandbox on the host's loopback, over the channel. */
class Forwarder {
  readonly problems = new Map<number, string>();
  readonly #stored: Map<number, StoredForward>;
  readonly #servers = new Map<number, Server>();

  constructor(private readonly link: Link<BaseRecord>) {
    this.#stored = new Map(readForwards(link.record).map((forward) => [forward.port, forward]));
  }

  list(): Forward[] {
    const open = [...this.#stored.values()].filter(({ port }) => this.#servers.has(port));
    return open
      .map(({ port, hostPort }) => ({ port, hostPort, url: `http://localhost:${hostPort}` }))
      .sort((a, b) => a.port - b.port);
  }

  /** Opens what the settings list and what was asked for before. A port that cannot be had does not stop the start. */
  async restore(): Promise<void> {
    const asked = [...this.#stored.values()].filter((forward) => forward.asked).map(({ port }) => port);
    for (const port of new Set([...asked, ...this.link.record.config.workspace.ports])) {
      await this.add(port, undefined, asked.includes(port)).catch((error) => {
        const { message, hint } = toSandboxError(error);
        this.problems.set(port, `${message} ${hint}`);
      });
    }
  }

  async add(port: number, chosen: number | undefined, asked: boolean): Promise<void> {
    const known = this.#stored.get(port);
    let hostPort = chosen ?? known?.hostPort;
    if (!this.#servers.has(port) || hostPort !== known?.hostPort) {
      if (this.#servers.size >= MAX_FORWARDS) {
        throw new SandboxError(
          'TOO_MANY_PORTS',
          `A sandbox can have ${MAX_FORWARDS} forwarded ports.`,
          'Close one with `ai sandbox port --remove`.',
        );
      }
      const candidates = chosen
        ? [chosen]
        : [...(hostPort ? [hostPort] : []), ...candidatePorts(this.link.record.name, port, ATTEMPTS)];
      hostPort = await this.#listen(port, candidates);
    }
    this.problems.delete(port);
    this.#stored.set(port, { port, hostPort: hostPort as number, asked });
    saveForwards(this.link.record, [...this.#stored.values()]);
  }

  remove(port: number): void {
    this.#servers.get(port)?.close();
    for (const map of [this.#servers, this.#stored, this.problems]) map.delete(port);
    saveForwards(this.link.record, [...this.#stored.values()]);
  }

  /** Our own listeners inside spend the user's keys, and any user of this machine can reach its loopback. */
  isOurs(port: number): boolean {
    return this.link.features.some(({ listeners }) => Object.hasOwn(listeners ?? {}, port));
  }

  close(): void {
    for (const server of this.#servers.values()) server.close();
  }

  async #listen(port: number, candidates: number[]): Promise<number> {
    for (const hostPort of candidates) {
      const server = createServer({ allowHalfOpen: true, noDelay: true }, (client) => {
        client.on('error', () => {});
        if (this.isOurs(port)) return client.destroy();
        this.link.channel.open('connect', { port }, { timeoutMs: 20_000 }).then(
          ({ stream }) => splice(client, stream),
          () => client.destroy(),
        );
      });
      server.maxConnections = MAX_CONNECTIONS;
      try {
        await listen(server, { host: '127.0.0.1', port: hostPort });
      } catch (error) {
        if (codeOf(error) === 'EADDRINUSE' || codeOf(error) === 'EACCES') continue;
        throw error;
      }
      this.#servers.get(port)?.close();
      this.#servers.set(port, server);
      return hostPort;
    }
    const message = `Port ${port} cannot be forwarded: the host's port ${candidates[0]} is in use or not allowed.`;
    throw new SandboxError(
      'PORT_IN_USE',
      message,
      'Choose another with --host-port, or leave that out to get a free one.',
    );
  }
}

export async function portsLink(link: Link<BaseRecord>): Promise<FeatureLink> {
  const forwarder = new Forwarder(link);
  await forwarder.restore();
  return {
    services: {
      async ports({
        port,
        hostPort,
        remove,
      }: {
        port?: number;
        hostPort?: number;
        remove?: boolean;
      }): Promise<Forward[]> {
        if (port && remove) forwarder.remove(port);
        else if (port && forwarder.isOurs(port)) {
          throw new SandboxError(
            'PORT_RESERVED',
            `Port ${port} inside leads to the host, not to a server in the sandbox.`,
            'Forward the port that your server listens on.',
          );
        } else if (port) await forwarder.add(port, hostPort, true);
        return forwarder.list();
      },
    },
    ports: () => forwarder.list(),
    warnings: () => [...forwarder.problems.values()],
    close: () => forwarder.close(),
  };
}
