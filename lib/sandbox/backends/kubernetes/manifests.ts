import type { Config } from '../../config/types.ts';
import type { Plan } from '../types.ts';

export const CONTAINER = 'sandbox';
/** On every pod and claim of ours, whoever made it. The network policy selects by it. */
export const MANAGED = ['app.kubernetes.io/managed-by', 'agent-infra'] as const;
export const POLICY_NAME = 'agent-infra-deny-all';
const SCRATCH_REQUEST = 64 * 1024 ** 2;

export type PodPlan = Plan & { kubernetes: Config['kubernetes'] };

/** Kubernetes expands `$(NAME)` in commands and variables, and makes `$` of `$$`. */
export function literal(text: string): string {
  return text.replaceAll('$', () => '$$');
}

/** In a binary unit, which the cluster then shows as people write it. */
const quantity = (bytes: number): string => `${Math.ceil(bytes / 1024)}Ki`;

export function labelsOf({ labels }: Pick<Plan, 'labels'>): Record<string, string> {
  return { ...labels, [MANAGED[0]]: MANAGED[1] };
}

/** One for the namespace, so that it is in force before a pod is, and a thousand pods are one rule. */
export const DENY_ALL = {
  apiVersion: 'networking.k8s.io/v1',
  kind: 'NetworkPolicy',
  metadata: { name: POLICY_NAME, labels: labelsOf({ labels: {} }) },
  spec: { podSelector: { matchLabels: labelsOf({ labels: {} }) }, policyTypes: ['Ingress', 'Egress'] },
};

export function claimOf(plan: PodPlan): object {
  const { storage, storage_class } = plan.kubernetes;
  return {
    apiVersion: 'v1',
    kind: 'PersistentVolumeClaim',
    metadata: { name: plan.name, labels: labelsOf(plan) },
    spec: {
      accessModes: ['ReadWriteOnce'],
      storageClassName: storage_class,
      resources: { requests: { storage: quantity(storage) } },
    },
  };
}

function resourcesOf({ limits, kubernetes }: PodPlan): object {
  const millis = (cpus: number): string => `${Math.ceil(cpus * 1000)}m`;
  const { cpus = kubernetes.cpu_request, memory = kubernetes.memory_request } = limits;
  return {
    requests: {
      cpu: millis(Math.min(kubernetes.cpu_request, cpus)),
      memory: quantity(Math.min(kubernetes.memory_request, memory)),
      'ephemeral-storage': quantity(SCRATCH_REQUEST),
    },
    limits: { cpu: millis(cpus), memory: quantity(memory), 'ephemeral-storage': quantity(kubernetes.storage) },
  };
}

/** A pod that passes the `restricted` level of Pod Security. */
export function podOf(plan: PodPlan): object {
  const { name, user, kubernetes } = plan;
  const container = {
    name: CONTAINER,
    image: plan.image,
    command: plan.command.map(literal),
    env: Object.entries(plan.env).map(([key, value]) => ({ name: key, value: literal(value) })),
    resources: resourcesOf(plan),
    securityContext: { allowPrivilegeEscalation: false, capabilities: { drop: ['ALL'] } },
    terminationMessagePolicy: 'FallbackToLogsOnError',
    volumeMounts: [
      ...(plan.volumes ?? []).map((path) => ({ name: 'work', mountPath: path, subPath: path.slice(1) })),
      { name: 'tmp', mountPath: '/tmp' },
      { name: 'shm', mountPath: '/dev/shm' },
    ],
  };
  // A service mesh would add a way out, and an autoscaler would evict a pod at work to spare a node.
  const annotations = {
    'sidecar.istio.io/inject': 'false',
    'linkerd.io/inject': 'disabled',
    'cluster-autoscaler.kubernetes.io/safe-to-evict': 'false',
    'karpenter.sh/do-not-disrupt': 'true',
  };
  const spec = {
    containers: [container],
    hostname: plan.hostname,
    // Every start goes through us, and so through the check of isolation.
    restartPolicy: 'Never',
    terminationGracePeriodSeconds: 1,
    automountServiceAccountToken: false,
    enableServiceLinks: false,
    // The pod's own first process is then the init.
    shareProcessNamespace: true,
    // A name that is looked up without the proxy fails at once, and does not wait for packets that are dropped.
    dnsPolicy: 'None',
    dnsConfig: { nameservers: ['127.0.0.1'] },
    runtimeClassName: kubernetes.runtime_class,
    nodeSelector: Object.fromEntries(kubernetes.node_selector.map((pair) => pair.split('='))),
    imagePullSecrets: kubernetes.pull_secret ? [{ name: kubernetes.pull_secret }] : [],
    securityContext: {
      runAsNonRoot: true,
      runAsUser: user.uid,
      runAsGroup: user.gid,
      fsGroup: user.gid,
      // Otherwise each start would change the mode of every file on the volume.
      fsGroupChangePolicy: 'OnRootMismatch',
      seccompProfile: { type: 'RuntimeDefault' },
    },
    volumes: [
      { name: 'work', persistentVolumeClaim: { claimName: name } },
      { name: 'tmp', emptyDir: {} },
      { name: 'shm', emptyDir: { medium: 'Memory', sizeLimit: quantity(plan.shmBytes) } },
    ],
  };
  return { apiVersion: 'v1', kind: 'Pod', metadata: { name, labels: labelsOf(plan), annotations }, spec };
}
