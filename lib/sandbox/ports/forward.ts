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

/** Forwards a port of the sandbox, if one is given, and gives all that are forwarded. */
export async function forwardPort(
  record: SandboxRecord,
  port?: number,
  { hostPort, remove, ...operation }: PortOptions = {},
): Promise<Forward[]> {
  if ([port, hostPort].some((each) => each !== undefined && !(Number.isInteger(each) && each >= 1 && each <= 65535))) {
    throw new SandboxError('INVALID_PORT', 'A port is a whole number from 1 to 65535.', 'Give one such as 3000.');
  }
  return whenRunning(record, () => featuresOf(record).call('ports', { port, hostPort, remove }), operation);
}
