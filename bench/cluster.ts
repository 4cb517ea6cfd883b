import { startCluster } from '../test/support/cluster/start.ts';
import { addNamespace, joinCluster } from '../test/support/cluster/user.ts';
import type { Field } from './field.ts';
import { readyBox } from './measure.ts';
import type { Box } from './types.ts';

const images = new WeakMap<Field, Promise<string>>();

async function move(field: Field): Promise<string> {
  const cluster = await startCluster();
  field.endings.push(cluster.stop);
  await addNamespace(cluster, 'bench');
  joinCluster(field.world, cluster, 'bench');
  // This pushes the image and has the node pull it. It stays, as the broker of someone at work would.
  await readyBox(field, 'ai CLI');
  return field.run('kubectl', 'get', 'pods', '--output=jsonpath={.items[0].spec.containers[0].image}');
}

/** Moves the field's sandboxes to a new cluster, once, and gives their image. */
export function onCluster(field: Field): Promise<string> {
  const image = images.get(field) ?? move(field);
  images.set(field, image);
  return image;
}

/** The least pod that `restricted` admits, made with kubectl and waited for until it is ready. */
export async function barePod(field: Field, withVolume = false): Promise<Box> {
  const name = field.newBranch();
  const securityContext = {
    runAsNonRoot: true,
    runAsUser: 1000,
    seccompProfile: { type: 'RuntimeDefault' },
    allowPrivilegeEscalation: false,
    capabilities: { drop: ['ALL'] },
  };
  const volumeMounts = withVolume ? [{ name, mountPath: '/workspace' }] : [];
  const container = {
    name,
    image: await onCluster(field),
    command: ['sleep', 'infinity'],
    securityContext,
    volumeMounts,
  };
  const volumes = withVolume ? [{ name, persistentVolumeClaim: { claimName: name } }] : [];
  const claim = { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } };
  const items = [
    ...(withVolume ? [{ kind: 'PersistentVolumeClaim', spec: claim }] : []),
    { kind: 'Pod', spec: { containers: [container], volumes, terminationGracePeriodSeconds: 1 } },
  ].map((item) => ({ apiVersion: 'v1', metadata: { name }, ...item }));
  const file = field.world.write(
    `${field.world.root}/pod.json`,
    JSON.stringify({ apiVersion: 'v1', kind: 'List', items }),
  );
  await field.run('kubectl', 'create', '--validate=false', `--filename=${file}`);
  await field.run('kubectl', 'wait', '--for=condition=Ready', '--timeout=120s', `pod/${name}`);
  return {
    exec: (argv) => field.run('kubectl', 'exec', name, '--', ...argv),
    remove: () => field.run('kubectl', 'delete', 'pod', name),
  };
}
