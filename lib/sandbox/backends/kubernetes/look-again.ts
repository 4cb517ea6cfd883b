// What no watch tells of a pod that is slow to start.
import { setTimeout as sleep } from 'node:timers/promises';
import { codeOf } from '../../shared/errors.ts';
import type { Engine } from '../types.ts';
import { list } from './kubectl.ts';
import { findPod, named } from './manage.ts';
import type { Claim, Pod } from './objects.ts';
import { claimProblemOf } from './obstacles.ts';

const FIRST_PAUSE_MS = 5000;
const MAX_PAUSE_MS = 30_000;

/**
 * The scheduler can judge a pod by an old copy of its claim, just after it has heard of the change. Nothing then wakes
 * it for that pod for five minutes.
 */
async function isOverlooked(engine: Engine, pod: Pod): Promise<boolean> {
  const problem = claimProblemOf(pod);
  if (!problem) return false;
  const [claim] = await list<Claim>(engine, 'persistentvolumeclaims', named(pod.metadata.name));
  return problem === 'missing' || claim?.status.phase === 'Bound';
}

/**
 * Tells now and then how the pod is, or that it is gone: a watch can fall silent, or begin after a deletion. Returns if
 * the scheduler has overlooked it.
 */
export async function lookAgain(
  engine: Engine,
  name: string,
  hear: (pod: Pod | undefined) => void,
  signal: AbortSignal,
): Promise<void> {
  for (let pause = FIRST_PAUSE_MS; ; pause = Math.min(pause * 1.5, MAX_PAUSE_MS)) {
    await sleep(pause, undefined, { signal });
    try {
      const pod = await findPod(engine, name);
      signal.throwIfAborted();
      hear(pod);
      if (pod && (await isOverlooked(engine, pod))) return;
    } catch (error) {
      // The watches judge how long the server may be away.
      if (codeOf(error) !== 'ENGINE_DOWN') throw error;
    }
  }
}
