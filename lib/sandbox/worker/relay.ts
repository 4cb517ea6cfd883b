import { pipeline } from 'node:stream/promises';
import { connectPatiently, RELAY_SOCKET } from './sockets.ts';

/** Carries the channel between the stdio of an engine's `exec` and the worker. */
export async function runRelay(): Promise<void> {
  process.title = 'ai-relay';
  const worker = await connectPatiently(RELAY_SOCKET, 80);
  await Promise.race([pipeline(process.stdin, worker), pipeline(worker, process.stdout)]);
  process.exit(0);
}
