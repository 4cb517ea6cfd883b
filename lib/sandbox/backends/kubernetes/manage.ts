import { setTimeout as sleep } from 'node:timers/promises';
import { SandboxError } from '../../shared/errors.ts';
import { printable } from '../../shared/text.ts';
import type { Engine, Instance, InstanceState } from '../types.ts';
import { attempt, kubectl, list, placeOf, type Query } from './kubectl.ts';
import { CONTAINER, MANAGED } from './manifests.ts';
import type { Metadata, Pod } from './objects.ts';

const GONE_TIMEOUT_MS = 90_000;

type Owned = 'pods' | 'persistentvolumeclaims';

export const named = (name: string): Query => ({ fieldSelector: `metadata.name=${name}` });

export async function findPod(engine: Engine, name: string): Promise<Pod | undefined> {
  return (await list<Pod>(engine, 'pods', named(name)))[0];
}

/** The phase lags behind the container, so a pod that is pending on its node may be running. */
export function stateOf(pod: Pod | undefined): InstanceState {
  if (!pod) return 'missing';
  const over = pod.metadata.deletionTimestamp || ['Succeeded', 'Failed'].includes(pod.status.phase);
  return over || !pod.spec.nodeName ? 'stopped' : 'running';
}

export async function labelled(engine: Engine, kind: Owned, label: string, value: string): Promise<string[]> {
  const found = await list<{ metadata: Metadata }>(engine, kind, {
    labelSelector: `${MANAGED.join('=')},${label}=${value}`,
  });
  return found.filter(({ metadata }) => !metadata.deletionTimestamp).map(({ metadata }) => metadata.name);
}

/** Gives whether there was one. */
export async function deleteObject(engine: Engine, kind: Owned, name: string): Promise<boolean> {
  const args = ['delete', kind, name, '--ignore-not-found', '--wait=false', '--output=name'];
  // The user's kuberc may have it ask first.
  return (await kubectl(engine, args, { input: 'y\n' })) !== '';
}

export async function awaitGone(engine: Engine, kind: Owned, name: string): Promise<void> {
  const deadline = Date.now() + GONE_TIMEOUT_MS;
  for (let pause = 300; Date.now() < deadline; pause = Math.min(pause * 1.3, 3000)) {
    await sleep(pause);
    if ((await list(engine, kind, named(name))).length === 0) return;
  }
  throw new SandboxError(
    'POD_STUCK',
    `${kind}/${name} in ${placeOf(engine)} is still being deleted. Its node may be out of reach.`,
    `Try again when the node is back. If it is gone for good, run \`kubectl delete pod ${name} --force\` first.`,
  );
}

/** Never by force, which would let the next pod write the volume while this one still does. */
export async function deletePod(engine: Engine, { name }: Instance): Promise<void> {
  if (await deleteObject(engine, 'pods', name)) await awaitGone(engine, 'pods', name);
}

export async function lastWords(engine: Engine, { name }: Instance): Promise<string> {
  const [pod, log] = await Promise.all([
    findPod(engine, name),
    attempt(engine, ['logs', name, `--container=${CONTAINER}`, '--tail=20', '--limit-bytes=4096']).catch(
      () => undefined,
    ),
  ]);
  const ended = pod?.status.containerStatuses?.find((each) => each.name === CONTAINER)?.state.terminated;
  const words = [
    pod?.status.message,
    ended?.reason === 'OOMKilled' && 'It ran out of memory.',
    log?.stdout || ended?.message,
  ];
  return printable(words.filter(Boolean).join('\n').trim(), { multiline: true });
}
