import { setTimeout as sleep } from 'node:timers/promises';
import { workerOf } from '../broker/client.ts';
import { codeOf, SandboxError } from '../shared/errors.ts';
import { checkPorts } from './forward.ts';

const POLL_MS = 50;

/** Waits until something in a running sandbox accepts connections on a port. */
export async function waitForPort(
  sandbox: { name: string },
  port: number,
  timeoutMs: number,
  signal?: AbortSignal,
): Promise<void> {
  checkPorts(port);
  const deadline = Date.now() + timeoutMs;
  do {
    signal?.throwIfAborted();
    try {
      await workerOf(sandbox).call('connect', { port });
      return;
    } catch (error) {
      // A refused connection has no code of its own.
      if (codeOf(error) !== 'UNEXPECTED') throw error;
    }
    await sleep(POLL_MS);
  } while (Date.now() < deadline);
  const cause = `Nothing in the sandbox listened on port ${port} within ${timeoutMs / 1000} s.`;
  throw new SandboxError('PORT_NOT_READY', cause, "Look at the server's output, or raise `timeoutMs`.");
}
