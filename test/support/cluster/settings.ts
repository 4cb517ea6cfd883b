import { generateKeyPairSync } from 'node:crypto';
import { join } from 'node:path';
import { stringify } from 'smol-toml';

/** What the two sides of the cluster's namespaces agree on. */
export interface Settings {
  /** Everything that the cluster writes. */
  folder: string;
  /** What install.sh made. */
  prefix: string;
  /** The same on the machine's loopback and on the node's, so that an image has one name. */
  registryPort: number;
  tokens: Record<'admin' | 'user', string>;
}

/** Exists only in the cluster's own network namespace. */
const NODE_ADDRESS = '10.96.0.1';
/** On a namespace: `ignored`, `late` or `lapsing`. Without it, network policies hold from a pod's first instant. */
export const POLICY_MODE = 'test/network-policy';

export function kubeconfig(server: string, authority: string, token: string, namespace?: string): string {
  return JSON.stringify({
    apiVersion: 'v1',
    kind: 'Config',
    'current-context': 'test',
    clusters: [{ name: 'test', cluster: { server, 'certificate-authority': authority } }],
    users: [{ name: 'test', user: { token } }],
    contexts: [{ name: 'test', context: { cluster: 'test', user: 'test', namespace } }],
  });
}

/** The files that the programs read, by their paths in the folder. */
export function filesOf({ folder, registryPort, tokens }: Settings): Record<string, string> {
  const at = (path: string): string => join(folder, path);
  const cri = {
    sandbox_image: 'localhost/pause:1',
    restrict_oom_score_adj: true,
    disable_hugetlb_controller: true,
    disable_apparmor: true,
    cni: { bin_dir: at('cni'), conf_dir: at('cni') },
  };
  const addresses = { type: 'host-local', subnet: '10.97.0.0/16', routes: [{ dst: '0.0.0.0/0' }] };
  return {
    tokens: `${tokens.admin},admin,admin,system:masters\n${tokens.user},user,user\n`,
    'accounts.pem': String(
      generateKeyPairSync('ec', { namedCurve: 'P-256' }).privateKey.export({ type: 'sec1', format: 'pem' }),
    ),
    'node.kubeconfig': kubeconfig('https://127.0.0.1:443', at('ca.pem'), tokens.admin),
    'containerd.toml': stringify({
      version: 2,
      root: at('containerd'),
      plugins: { 'io.containerd.grpc.v1.cri': cri, 'io.containerd.internal.v1.opt': { path: '/run/opt' } },
    }),
    'cni/pods.conflist': JSON.stringify({
      cniVersion: '0.4.0',
      name: 'pods',
      plugins: [{ type: 'ptp', ipam: addresses }, { type: 'policy' }],
    }),
    'cni/policy': `#!/bin/sh
case $CNI_COMMAND in
  VERSION) echo '{"cniVersion": "0.4.0", "supportedVersions": ["0.4.0"]}' ;;
  ADD) exec curl --silent --fail --max-time 60 --unix-socket /run/policy.sock --header "pod: $CNI_ARGS" --data-binary @- localhost ;;
esac
`,
    'audit.json': JSON.stringify({
      apiVersion: 'audit.k8s.io/v1',
      kind: 'Policy',
      omitStages: ['ResponseStarted', 'ResponseComplete'],
      rules: [{ level: 'Metadata', users: ['user'] }],
    }),
    'registry.json': JSON.stringify({
      version: '0.1',
      storage: { filesystem: { rootdirectory: at('registry') } },
      http: { addr: `127.0.0.1:${registryPort}` },
    }),
    'kubelet.json': JSON.stringify({
      apiVersion: 'kubelet.config.k8s.io/v1beta1',
      kind: 'KubeletConfiguration',
      containerRuntimeEndpoint: 'unix:///run/containerd/containerd.sock',
      authentication: { anonymous: { enabled: true }, webhook: { enabled: false } },
      authorization: { mode: 'AlwaysAllow' },
      cgroupsPerQOS: false,
      enforceNodeAllocatable: [],
      oomScoreAdj: 0,
      maxOpenFiles: 0,
      makeIPTablesUtilChains: false,
      protectKernelDefaults: true,
      failSwapOn: false,
      imageGCHighThresholdPercent: 100,
      evictionHard: { 'nodefs.available': '1Mi' },
      volumePluginDir: '/run/volume-plugins',
      resolvConf: '',
    }),
  };
}

/** The command line of each program. */
export function commandsOf({ folder }: Settings): Record<string, string[]> {
  const client = ['--kubeconfig=node.kubeconfig'];
  const controller = [...client, '--leader-elect=false', '--secure-port=0'];
  const controllers =
    'serviceaccount,persistentvolume-binder,pvc-protection,pv-protection,resourcequota,root-ca-cert-publisher';
  return {
    etcd: ['--data-dir=/run/etcd'],
    containerd: ['--config=containerd.toml'],
    'docker-registry': ['serve', 'registry.json'],
    'kube-apiserver': [
      ...['--etcd-servers=http://127.0.0.1:2379', '--secure-port=443', `--advertise-address=${NODE_ADDRESS}`],
      ...['--tls-cert-file=ca.pem', '--tls-private-key-file=key.pem', '--token-auth-file=tokens'],
      ...['--service-account-key-file=accounts.pem', '--service-account-signing-key-file=accounts.pem'],
      ...['--service-account-issuer=test', '--service-cluster-ip-range=10.96.0.0/24', '--authorization-mode=RBAC'],
      ...['--kubelet-preferred-address-types=InternalIP', '--endpoint-reconciler-type=none'],
      ...['--audit-policy-file=audit.json', '--audit-log-path=audit.log'],
      // Nothing here would lift the taint that this puts on a new node.
      '--disable-admission-plugins=TaintNodesByCondition',
    ],
    'kube-controller-manager': [...controller, `--controllers=${controllers}`],
    'kube-scheduler': controller,
    kubelet: [...client, '--config=kubelet.json', `--root-dir=${folder}/kubelet`, `--node-ip=${NODE_ADDRESS}`],
  };
}
