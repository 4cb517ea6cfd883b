import { once } from 'node:events';
import { createServer, type Socket } from 'node:net';
import { workerOf } from '../../broker/client.ts';
import { splice } from '../../channel/calls.ts';
import type { SandboxRecord } from '../../records/record.ts';
import { SandboxError } from '../../shared/errors.ts';

/** Checks the page that a vendor's CLI wants opened, and gives the loopback port that it leads back to. */
export function parseLoginPage(text: string, hosts: readonly string[]): { url: string; port: number } {
  const parse = (value: string | null | undefined): URL | undefined =>
    value && URL.canParse(value) ? new URL(value) : undefined;
  const page = parse(text.trim());
  const back = parse(page?.searchParams.get('redirect_uri'));
  const port = Number(back?.port);
  const isVendors = page?.protocol === 'https:' && hosts.includes(page.host);
  if (isVendors && ['localhost', '127.0.0.1'].includes(back?.hostname ?? '') && port >= 1024) {
    return { url: page.href, port };
  }
  const message = `The login asked to open a page that is not a sign-in page of ${hosts.join(' or ')}.`;
  throw new SandboxError('LOGIN_FAILED', message, 'Upgrade agent-infra, or use an API key.');
}

/** Passes connections to a loopback port of the host to the same port inside, until the result is called. */
export async function forwardCallback(record: SandboxRecord, port: number): Promise<() => void> {
  const sockets = new Set<Socket>();
  const server = createServer({ allowHalfOpen: true }, (socket) => {
    sockets.add(socket.on('error', () => {}));
    workerOf(record)
      .open('connect', { port })
      .then(
        ({ stream }) => splice(socket, stream),
        () => socket.destroy(),
      );
  });
  await once(server.listen(port, '127.0.0.1'), 'listening').catch(() => {
    const message = `Port ${port}, where the browser is sent after the login, is in use on this machine.`;
    throw new SandboxError('LOGIN_PORT_BUSY', message, 'End the other login or program that has it, and try again.');
  });
  return () => {
    server.close();
    for (const socket of sockets) socket.destroy();
  };
}
