import { readFileSync, renameSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'yaml';
import { client, succeeds } from '../engines/client.ts';
import { checkout, type TestEngine } from '../machine.ts';
import { until } from '../until.ts';
import type { World } from '../world.ts';
import type { Resource } from './api.ts';
import { kubeconfig, POLICY_MODE } from './settings.ts';
import type { Cluster } from './start.ts';

/** Has Node, git and little else. */
const SMALL_IMAGE = 'localhost/ai-test-small';

/** A namespace that admits only `restricted` pods, and in which the user has the documented role and no more. */
export async function addNamespace(
  { api }: Cluster,
  name: string,
  policies?: 'ignored' | 'late' | 'lapsing',
): Promise<void> {
  const labels = { 'pod-security.kubernetes.io/enforce': 'restricted', [POLICY_MODE]: policies };
  await api.call('POST', '/api/v1/namespaces', { metadata: { name, labels } });
  const role = parse(readFileSync(join(checkout, 'templates/kubernetes/role.yaml'), 'utf8'));
  const rbac = `/apis/rbac.authorization.k8s.io/v1/namespaces/${name}`;
  await api.call('POST', `${rbac}/roles`, role);
  await api.call('POST', `${rbac}/rolebindings`, {
    metadata: role.metadata,
    roleRef: { kind: 'Role', name: role.metadata.name },
    subjects: [{ kind: 'User', name: 'user' }],
  });
  await until(() => api.text(`/api/v1/namespaces/${name}/serviceaccounts/default`), { timeoutMs: 120_000 });
  // The server authorizes by a copy of the bindings, which lags.
  const spec = { user: 'user', resourceAttributes: { namespace: name, verb: 'create', resource: 'pods' } };
  const review = (): Resource => api.call('POST', '/apis/authorization.k8s.io/v1/subjectaccessreviews', { spec });
  await until(async () => (await review()).status.allowed);
}

/** Gives a world kubectl, a kubeconfig for that namespace, and settings that name the cluster and its registry. */
export function joinCluster(world: World, cluster: Cluster, namespace: string): void {
  const { server, folder, tokens, prefix, registryPort } = cluster;
  symlinkSync(join(prefix, 'bin/kubectl'), join(world.bin, 'kubectl'));
  world.write(join(world.home, '.kube/config'), kubeconfig(server, join(folder, 'ca.pem'), tokens.user, namespace));
  world.configure({ backend: 'kubernetes', kubernetes: { registry: `localhost:${registryPort}/sandboxes` } });
}

/** Has a world's kubectl run a script first, in which `$real` is the program. */
export function wrapKubectl(world: World, { prefix }: Cluster, script: string): void {
  const text = `#!/bin/sh\nreal=${join(prefix, 'bin/kubectl')}\n${script}\nexec "$real" "$@"\n`;
  renameSync(world.write(join(world.root, 'kubectl'), text, 0o755), join(world.bin, 'kubectl'));
}

/** Bases a world's sandboxes on an image that is quick to push and pull. */
export async function useSmallImage(world: World, { prefix }: Cluster): Promise<void> {
  const engine = world.engine as TestEngine;
  if (!(await succeeds(client(engine, ['image', 'inspect', SMALL_IMAGE])))) {
    await client(engine, [
      'import',
      '--change',
      'ENV PATH=/usr/local/bin:/usr/bin',
      join(prefix, 'small.tar'),
      SMALL_IMAGE,
    ]);
  }
  world.configure({ image: { base: SMALL_IMAGE } });
}

export async function podsIn({ api }: Cluster, namespace: string): Promise<Resource[]> {
  return (await api.call('GET', `/api/v1/namespaces/${namespace}/pods`)).items;
}

/** The kubectl processes that a world's broker holds. */
export async function channelsOf(world: World): Promise<number[]> {
  const { stdout } = await world.run('pgrep', [
    '--parent',
    String(world.brokerPids().at(-1)),
    '--full',
    'kubectl.* exec ',
  ]);
  return stdout.split('\n').filter(Boolean).map(Number);
}
