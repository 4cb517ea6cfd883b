import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { beforeAll, expect, test } from 'vitest';
import { selects } from '../../../lib/sandbox/backends/kubernetes/isolation.ts';
import { literal } from '../../../lib/sandbox/backends/kubernetes/manifests.ts';
import { onCluster } from '../../support/cluster/suite.ts';
import { addNamespace, joinCluster, podsIn, useSmallImage, wrapKubectl } from '../../support/cluster/user.ts';
import { useWorld } from '../../support/index.ts';
import { withFiles } from '../config/files.ts';
import { remoteContract } from '../remote/contract.ts';

test("text comes through the kubelet's expansion as it was", () => {
  const expand = (text) => text.replace(/\$\$|\$\([^)]*\)/g, (found) => (found === '$$' ? '$' : 'expanded'));
  const texts = fc.string({ unit: fc.constantFrom('$', '(', ')', 'A', '&') });
  fc.assert(
    fc.property(texts, (text) => expand(literal(text)) === text),
    { seed: 1 },
  );
});

test('a selector and its opposite divide all pods between them', () => {
  const name = fc.constantFrom('a', 'b', 'constructor');
  const property = fc.property(fc.dictionary(name, name), name, fc.array(name), (labels, key, values) => {
    const by = (operator) => selects({ matchExpressions: [{ key, operator, values }] }, labels);
    const has = Object.hasOwn(labels, key);
    const among = values.some((value) => selects({ matchLabels: { [key]: value } }, labels));
    expect(['Exists', 'DoesNotExist', 'In', 'NotIn'].map(by)).toEqual([has, !has, among, !among]);
    expect(selects({}, labels)).toBe(true);
  });
  fc.assert(property, { seed: 1 });
});

test.each([
  ['registry = "https://registry.example.com/me"', 'no scheme or tag'],
  ['registry = "registry.example.com/me:latest"', 'no scheme or tag'],
  ['registry = "me/sandboxes"', 'a host and a repository'],
  ['namespace = "../other"', 'up to 63 letters'],
  ['node_selector = ["amd64"]', 'a label and its value'],
])('%s is refused', async (line, words) => {
  expect((await withFiles({ user: `[kubernetes]\n${line}` }).refusal()).message).toContain(words);
});

onCluster('Kubernetes', (cluster, builder) => {
  const world = useWorld(builder);
  beforeAll(async () => {
    await Promise.all([
      addNamespace(cluster, 'work'),
      addNamespace(cluster, 'open', 'ignored'),
      useSmallImage(world, cluster),
    ]);
    joinCluster(world, cluster, 'work');
  });
  const boxOf = remoteContract(world);

  test('the pod has limits and nothing of the cluster, and its image is named by signature and digest', async () => {
    const [{ spec }] = await podsIn(cluster, 'work');
    expect(spec.containers[0]).toMatchObject({
      image: expect.stringMatching(/\/sandboxes:[\da-f]{16}@sha256:[\da-f]{64}$/),
      resources: { requests: { cpu: '100m', memory: '512Mi' }, limits: { cpu: '2', memory: '4Gi' } },
    });
    const script =
      'ls /var/run/secrets 2>/dev/null || echo none; grep -E "^(CapEff|NoNewPrivs|Seccomp):" /proc/self/status';
    expect(await boxOf().sh(script)).toBe('none\nCapEff:\t0000000000000000\nNoNewPrivs:\t1\nSeccomp:\t2');
  });

  test('a cluster that ignores network policies is refused before it is sent anything', async () => {
    world.configure({ kubernetes: { namespace: 'open' } });
    // Whatever is sent travels on the input of an exec.
    const sent = join(world.root, 'sent');
    wrapKubectl(world, cluster, `case "$*" in *"--namespace=open exec "*) tee -a ${sent} | "$real" "$@"; exit; esac`);
    const { stderr } = await world
      .ai(['sandbox', 'create', 'exposed'])
      .finally(() => world.configure({ kubernetes: { namespace: undefined } }));
    expect(stderr).toMatch(/NOT_ISOLATED.*reached the API service/s);
    expect(readFileSync(sent, 'utf8')).toBe('');
    expect(await podsIn(cluster, 'open')).toEqual([]);
    expect(readdirSync(join(world.state, 'sandboxes'))).toHaveLength(1);
  });
});
