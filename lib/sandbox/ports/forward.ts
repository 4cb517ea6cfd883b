import { featuresOf } from '../broker/client.ts';
import { whenRunning } from '../exec/when-running.ts';
import type { Operation } from '../progress.ts';
import type { SandboxRecord } from '../records/record.ts';
import { SandboxError } from '../shared/errors.ts';
import type { Forward } from './forwards.ts';

export interface PortOptions extends Operation {
  /** By default a free one, which stays the same for this branch. */
  hostPort?: number;
  /** Stops forwarding. */
  remove?: boolean;
}

export function checkPorts(...ports: (number | undefined)[]): void {
  if (ports.some((each) => each !== undefined && !(Number.isInteger(each) && each >= 1 && each <= 65535))) {
    throw new SandboxError('INVALID_PORT', 'A port is a whole number from 1 to 65535.', 'Give one such as 3000.');
  }
}

/** Forwards a port of a running sandbox, if one is given, and gives all that are forwarded. */
export function changePorts(
  sandbox: { name: string },
  port: number | undefined,
  { hostPort, remove }: PortOptions,
): Promise<Forward[]> {
  checkPorts(port, hostPort);
  return featuresOf(sandbox).call('ports', { port, hostPort, remove });
}

/** The same, starting the sandbox if it is stopped. */
export async function forwardPort(record: SandboxRecord, port?: number, options: PortOptions = {}): Promise<Forward[]> {
  checkPorts(port, options.hostPort);
  return whenRunning(record, () => changePorts(record, port, options), options);
}
