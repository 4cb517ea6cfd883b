// What a cluster's vendor adds to Kubernetes: volumes on demand, and a network that heeds policies.
import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, rmSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { until } from '../until.ts';
import type { Api, Resource } from './api.ts';
import { POLICY_MODE } from './settings.ts';

const VOLUMES = '/api/v1/persistentvolumes';
const PROVISIONER = 'test/folders';
const LATE_MS = 2000;

/** A folder for each claim. The class `standard` binds at once, and `on-demand` once the pod has a node. */
export async function provideVolumes(api: Api, folder: string): Promise<void> {
  for (const [name, volumeBindingMode] of Object.entries({
    standard: 'Immediate',
    'on-demand': 'WaitForFirstConsumer',
  })) {
    const annotations = { 'storageclass.kubernetes.io/is-default-class': String(name === 'standard') };
    const storageClass = { metadata: { name, annotations }, provisioner: PROVISIONER, volumeBindingMode };
    await api.call('POST', '/apis/storage.k8s.io/v1/storageclasses', storageClass);
  }
  const made = new Set<string>();
  void api.watch('/api/v1/persistentvolumeclaims', async ({ metadata, spec }) => {
    const { name, namespace, uid, annotations } = metadata;
    if (annotations?.['volume.kubernetes.io/storage-provisioner'] !== PROVISIONER || made.has(uid)) return;
    const path = join(folder, 'volumes', uid);
    mkdirSync(path, { recursive: true });
    const onNode = { matchExpressions: [{ key: 'kubernetes.io/hostname', operator: 'Exists' }] };
    const volume = {
      metadata: { name: uid, annotations: { 'pv.kubernetes.io/provisioned-by': PROVISIONER } },
      spec: {
        ...{
          accessModes: spec.accessModes,
          capacity: spec.resources.requests,
          storageClassName: spec.storageClassName,
        },
        ...{ claimRef: { name, namespace, uid }, persistentVolumeReclaimPolicy: 'Delete' },
        ...{ local: { path }, nodeAffinity: { required: { nodeSelectorTerms: [onNode] } } },
      },
    };
    // An earlier try may have made it and lost the answer. To fail again would hold up every later claim.
    await api.call('POST', VOLUMES, volume).catch((error) => {
      if (!error.message.includes('AlreadyExists')) throw error;
    });
    made.add(uid);
  });
  void api.watch(VOLUMES, async ({ metadata, spec, status }) => {
    if (status.phase !== 'Released' || metadata.deletionTimestamp) return;
    rmSync(spec.local.path, { recursive: true, force: true });
    await api.call('DELETE', `${VOLUMES}/${metadata.name}`);
  });
}

/** Knows `matchLabels`, and takes any rule to allow everything. */
function denies(policies: Resource[], pod: Resource, direction: 'Ingress' | 'Egress'): boolean {
  const selects = ({ podSelector }: Resource): boolean =>
    Object.entries(podSelector.matchLabels ?? {}).every(([key, value]) => pod.metadata.labels?.[key] === value);
  const specs = policies
    .map(({ spec }) => spec)
    .filter((spec) => selects(spec) && spec.policyTypes.includes(direction));
  return specs.length > 0 && specs.every((spec) => !spec[direction.toLowerCase()]);
}

/** Answers the last CNI plugin of each new pod, having dropped the packets that the policies of that moment deny. */
export function enforcePolicies(api: Api): void {
  const admit = async (args: string, { prevResult }: Resource): Promise<string> => {
    const { K8S_POD_NAMESPACE: namespace, K8S_POD_NAME: name } = Object.fromEntries(
      args.split(';').map((pair) => pair.split('=')),
    );
    const [{ metadata }, pod, { items }] = await Promise.all([
      api.call('GET', `/api/v1/namespaces/${namespace}`),
      api.call('GET', `/api/v1/namespaces/${namespace}/pods/${name}`),
      api.call('GET', `/apis/networking.k8s.io/v1/namespaces/${namespace}/networkpolicies`),
    ]);
    const link = prevResult.interfaces[0].name;
    const rules = [
      ...(denies(items, pod, 'Egress') ? [`INPUT -i ${link}`, `FORWARD -i ${link}`] : []),
      ...(denies(items, pod, 'Ingress') ? [`FORWARD -o ${link}`] : []),
    ];
    const change = (verb: '-A' | '-D'): void => {
      const input = ['*filter', ...rules.map((rule) => `${verb} ${rule} -j DROP`), 'COMMIT', ''].join('\n');
      if (rules.length > 0) execFileSync('iptables-restore', ['--noflush'], { input });
    };
    const mode = metadata.labels[POLICY_MODE];
    if (mode === 'late') setTimeout(change, LATE_MS, '-A');
    else if (mode !== 'ignored') change('-A');
    const verdict = `kubelet/pods/${pod.metadata.uid}/volumes/kubernetes.io~empty-dir/tmp/.agent-infra-isolation`;
    if (mode === 'lapsing') until(() => existsSync(verdict), { intervalMs: 5 }).then(() => change('-D'), console.error);
    return JSON.stringify(prevResult);
  };
  createServer(async (request, response) => {
    try {
      response.end(await admit(String(request.headers.pod), await json(request)));
    } catch (error) {
      console.error(error);
      response.writeHead(500).end();
    }
  }).listen('/run/policy.sock');
}
