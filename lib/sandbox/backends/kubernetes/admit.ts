import type { Duplex } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Operation } from '../../progress.ts';
import { codeOf } from '../../shared/errors.ts';
import { nextLine } from '../command-stream.ts';
import type { Engine, Instance } from '../types.ts';
import { startFailure } from './await-start.ts';
import { AWAIT_VERDICT, requireIsolated, withVerdict } from './isolation.ts';
import { CALL_TIMEOUT_MS, dialPod, execArgs, kubectl } from './kubectl.ts';
import { findPod, lastWords, stateOf } from './manage.ts';

const EXEC_TRIES = 5;

/** Asks for the verdict alone, in a way that gives the cause of a failure. */
async function verdictOf(engine: Engine, pod: Instance, { signal }: Operation): Promise<string> {
  for (let tries = 1; ; tries++) {
    try {
      return await kubectl(engine, execArgs(pod, AWAIT_VERDICT), { signal });
    } catch (error) {
      // kubectl fails alike where the server is away and where the container has ended.
      if (codeOf(error) === 'CLUSTER_REFUSED' && /forbidden/i.test((error as Error).message)) throw error;
      await sleep(200 * tries, undefined, { signal });
      if (stateOf(await findPod(engine, pod.name)) !== 'running') {
        throw startFailure(engine, {
          code: 'START_FAILED',
          reason: (await lastWords(engine, pod)) || 'It ended at once.',
        });
      }
      if (tries === EXEC_TRIES) throw error;
    }
  }
}

/** Starts the command while the pod is being checked, and gives its stream only to a pod that is isolated. */
export async function admit(engine: Engine, pod: Instance, command: string[], operation: Operation): Promise<Duplex> {
  const stream = dialPod(engine, pod, withVerdict(command));
  const verdict = await nextLine(stream, CALL_TIMEOUT_MS, operation.signal);
  if (verdict === 'isolated') return stream;
  stream.destroy();
  requireIsolated(engine, verdict ?? (await verdictOf(engine, pod, operation)).trim());
  return dialPod(engine, pod, command);
}
