// Reads what the cluster says of a pod that has not started.
import { CONTAINER } from './manifests.ts';
import type { ClusterEvent, Pod } from './objects.ts';

export interface Obstacle {
  /** In the cluster's words. */
  reason: string;
  code: keyof typeof HINTS;
  /** Whether waiting cannot help, may help, is all that it needs, or is part of every start. */
  outlook: 'final' | 'doubtful' | 'passing' | 'usual';
}

export const HINTS = {
  POD_UNSCHEDULABLE:
    'Remove a sandbox, lower `kubernetes.cpu_request` or `memory_request`, or check `node_selector`. ' +
    'To wait longer, raise `kubernetes.patience`.',
  VOLUME_FAILED: 'Name one of `kubectl get storageclass` in `kubernetes.storage_class`.',
  IMAGE_PULL_FAILED:
    'The nodes must reach `kubernetes.registry`, and a private one needs `kubernetes.pull_secret`. ' +
    'If the image was deleted there, run the command again to push it.',
  START_FAILED:
    "The image needs `sh`, git and Node 18 or newer, for the nodes' processor. Check `kubernetes.runtime_class` too.",
};

/** A node that pulls for many pods at once turns some away for a moment. */
const THROTTLED = /QPS exceeded/;

function whyUnplaced({ status }: Pod): string | undefined {
  return status.conditions?.find(({ reason }) => reason === 'Unschedulable')?.message;
}

/** What the scheduler last found wrong with the pod's claim. */
export function claimProblemOf(pod: Pod): 'unbound' | 'missing' | undefined {
  const words = whyUnplaced(pod) ?? '';
  if (/unbound immediate/i.test(words)) return 'unbound';
  return /persistentvolumeclaim .* not found/i.test(words) ? 'missing' : undefined;
}

export function obstacleOfPod(pod: Pod): Obstacle | undefined {
  const { metadata, status } = pod;
  const { waiting, terminated } = status.containerStatuses?.find(({ name }) => name === CONTAINER)?.state ?? {};
  if (metadata.deletionTimestamp) return { reason: 'It was deleted.', code: 'START_FAILED', outlook: 'final' };
  if (terminated || status.phase === 'Failed' || status.phase === 'Succeeded') {
    const reason = status.message ?? terminated?.message ?? `${terminated?.reason}, exit code ${terminated?.exitCode}`;
    return { reason, code: 'START_FAILED', outlook: 'final' };
  }
  if (waiting?.message) {
    const code = /Image/.test(waiting.reason ?? '') ? 'IMAGE_PULL_FAILED' : 'START_FAILED';
    // A back-off follows a failure that has been judged already.
    const passing = THROTTLED.test(waiting.message) || waiting.reason === 'ImagePullBackOff';
    return { reason: waiting.message, code, outlook: passing ? 'passing' : 'final' };
  }
  const unplaced = whyUnplaced(pod);
  // The claim's own events tell whether it will be bound.
  if (!unplaced || claimProblemOf(pod)) return undefined;
  return { reason: unplaced, code: 'POD_UNSCHEDULABLE', outlook: 'doubtful' };
}

export function obstacleOfEvent({ type, reason, message = '' }: ClusterEvent): Obstacle | undefined {
  const found = (code: Obstacle['code'], outlook: Obstacle['outlook']): Obstacle => ({
    reason: message,
    code,
    outlook,
  });
  if (reason === 'ProvisioningFailed' || reason === 'FailedBinding') return found('VOLUME_FAILED', 'doubtful');
  if (reason === 'ExternalProvisioning') return found('VOLUME_FAILED', 'usual');
  if (reason === 'FailedCreatePodSandBox') return found('START_FAILED', 'doubtful');
  if (reason === 'FailedMount' || reason === 'FailedAttachVolume') return found('VOLUME_FAILED', 'passing');
  if (type !== 'Warning' || !message.startsWith('Failed to pull image')) return undefined;
  return found('IMAGE_PULL_FAILED', THROTTLED.test(message) ? 'passing' : 'final');
}

/** Whether an autoscaler has answered for the pod. */
export function promisesNode({ reason }: ClusterEvent): boolean {
  return reason === 'TriggeredScaleUp' || reason === 'Nominated';
}
