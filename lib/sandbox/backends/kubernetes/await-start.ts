import { setTimeout as sleep } from 'node:timers/promises';
import type { Operation } from '../../progress.ts';
import { SandboxError } from '../../shared/errors.ts';
import { printable } from '../../shared/text.ts';
import type { Engine } from '../types.ts';
import { placeOf, watch } from './kubectl.ts';
import { lookAgain } from './look-again.ts';
import { named } from './manage.ts';
import { CONTAINER, type PodPlan } from './manifests.ts';
import type { ClusterEvent, Pod } from './objects.ts';
import { HINTS, type Obstacle, obstacleOfEvent, obstacleOfPod, promisesNode } from './obstacles.ts';

/** Enough for a new node and a large image. */
const START_TIMEOUT_MS = 15 * 60_000;
/** The events alone tell of a quick start, which a second kubectl would only slow. */
const QUICK_START_MS = 1000;

export function startFailure(engine: Engine, { code, reason }: Omit<Obstacle, 'outlook'>): SandboxError {
  const words = printable(reason.slice(0, 4096).trim(), { multiline: true });
  return new SandboxError(code, `The pod did not start in ${placeOf(engine)}: ${words}`, HINTS[code]);
}

type Outcome = 'started' | 'overlooked';

/** Returns when the pod's container has started or the scheduler has overlooked it, or throws the cluster's reason. */
export async function awaitStart(
  engine: Engine,
  plan: PodPlan,
  uids: string[],
  operation: Operation,
): Promise<Outcome> {
  const { signal, onProgress } = operation;
  const patienceMs = plan.kubernetes.patience * 1000;
  const done = new AbortController();
  const told = new Set<string>();
  let last: Omit<Obstacle, 'outlook'> = { code: 'START_FAILED', reason: 'It has given no reason.' };
  let doubt: NodeJS.Timeout | undefined;
  let placed = false;
  let promised = false;

  const fail = (obstacle: typeof last): void => done.abort(startFailure(engine, obstacle));
  const tell = (type: 'step' | 'notice', message: string): void => {
    if (!told.has(message)) onProgress?.({ type, message: printable(message) });
    told.add(message);
  };
  const advance = (): void => {
    clearTimeout(doubt);
    doubt = undefined;
  };
  const meet = (obstacle: Obstacle | undefined): void => {
    if (!obstacle) return;
    last = obstacle;
    if (obstacle.outlook === 'usual') return;
    if (obstacle.outlook === 'final') return void fail(obstacle);
    tell('notice', `Waiting for the cluster: ${obstacle.reason}`);
    const excused = obstacle.code === 'POD_UNSCHEDULABLE' ? promised : obstacle.code === 'VOLUME_FAILED' && placed;
    if (obstacle.outlook === 'doubtful' && !excused) doubt ??= setTimeout(fail, patienceMs, obstacle);
  };
  const hearPod = (pod: Pod | undefined, deleted = false): void => {
    // Earlier pods had the same name.
    if (pod && !uids.includes(pod.metadata.uid)) return;
    if (!pod || deleted) return void meet({ code: 'START_FAILED', reason: 'It was deleted.', outlook: 'final' });
    if (pod.spec.nodeName && !placed) advance();
    placed = Boolean(pod.spec.nodeName);
    meet(obstacleOfPod(pod));
    if (pod.status.phase === 'Running') done.abort('started');
  };
  const hearEvent = (event: ClusterEvent): void => {
    const { reason, message, involvedObject: about } = event;
    if (!uids.includes(about.uid)) return;
    // This comes up to a second before the pod's status says so.
    if (reason === 'Started' && about.fieldPath?.includes(`{${CONTAINER}}`)) done.abort('started');
    promised ||= promisesNode(event);
    if (reason === 'Pulling' || promisesNode(event)) {
      advance();
      tell('step', reason === 'Pulling' ? 'The node is pulling the image' : `Waiting for a new node: ${message}`);
    }
    meet(obstacleOfEvent(event));
  };

  const interrupt = (): void => done.abort(signal?.reason);
  signal?.throwIfAborted();
  signal?.addEventListener('abort', interrupt);
  const deadline = setTimeout(() => fail(last), Math.max(START_TIMEOUT_MS, patienceMs));
  const slow = setTimeout(() => placed || tell('notice', `Waiting for the cluster: ${last.reason}`), patienceMs);
  try {
    const watches = [
      sleep(QUICK_START_MS, undefined, { signal: done.signal }).then(() =>
        watch(engine, 'pods', named(plan.name), hearPod, done.signal),
      ),
      watch(engine, 'events', { fieldSelector: `involvedObject.name=${plan.name}` }, hearEvent, done.signal),
      lookAgain(engine, plan.name, hearPod, done.signal).then(() => done.abort('overlooked')),
    ];
    await Promise.race(watches);
  } catch (error) {
    done.abort(error);
  }
  advance();
  for (const timer of [deadline, slow]) clearTimeout(timer);
  signal?.removeEventListener('abort', interrupt);
  const { reason } = done.signal;
  if (reason === 'started' || reason === 'overlooked') return reason;
  throw reason;
}
