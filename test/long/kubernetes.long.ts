import { once } from 'node:events';
import { existsSync, readFileSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { remoteContract, sync, textOf } from '../sandbox/remote/contract.ts';
import { onCluster } from '../support/cluster/suite.ts';
import { addNamespace, channelsOf, joinCluster, podsIn, useSmallImage, wrapKubectl } from '../support/cluster/user.ts';
import { type Box, createBox, endProcess, makeWorld, until, useWorld } from '../support/index.ts';

const SLOWLY = { timeoutMs: 180_000, intervalMs: 300 };

onCluster('Kubernetes', (cluster, builder) => {
  const post = (path: string, body: object) => cluster.api.call('POST', path, body);
  const claimsIn = async (namespace: string) =>
    (await cluster.api.call('GET', `/api/v1/namespaces/${namespace}/persistentvolumeclaims`)).items
      .filter(({ metadata }) => !metadata.deletionTimestamp)
      .map(({ metadata }) => metadata.name);

  /** Another user, with a repository, for one test. */
  async function userIn(namespace: string, settings = {}) {
    const world = makeWorld(builder);
    onTestFinished(() => world.cleanup());
    joinCluster(world, cluster, namespace);
    await useSmallImage(world, cluster);
    world.configure(settings);
    return { world, repo: await world.repo() };
  }

  describe('with the default image, every option, and volumes that wait for their pod', () => {
    const world = useWorld(builder);
    beforeAll(async () => {
      await addNamespace(cluster, 'options');
      await post('/apis/node.k8s.io/v1/runtimeclasses', { metadata: { name: 'plain' }, handler: 'runc' });
      joinCluster(world, cluster, 'options');
      world.configure(`limits = { cpus = 0.5, memory = "400m" }
        env.PRICE = "$(HOME) $$"
        [kubernetes]
        runtime_class = "plain"
        storage_class = "on-demand"
        node_selector = ["kubernetes.io/os = linux"]
        pull_secret = "login"`);
    });
    const boxOf = remoteContract(world);

    test('the pod has them all', async () => {
      expect((await podsIn(cluster, 'options'))[0].spec).toMatchObject({
        runtimeClassName: 'plain',
        nodeSelector: { 'kubernetes.io/os': 'linux' },
        imagePullSecrets: [{ name: 'login' }],
        containers: [{ resources: { requests: { memory: '400Mi' }, limits: { cpu: '500m', memory: '400Mi' } } }],
      });
      expect(
        await boxOf().sh(
          'echo "$PRICE"; cat /sys/fs/cgroup/memory.max 2>/dev/null || cat /sys/fs/cgroup/memory/memory.limit_in_bytes',
        ),
      ).toBe(`$(HOME) $$\n${400 * 2 ** 20}`);
    });

    test('a shell opens in a terminal', async () => {
      const terminal = await world.terminal();
      await terminal.type('ai sandbox exec work');
      await terminal.waitFor('/workspace');
      await terminal.type('echo "$(id -un) on $(hostname)"');
      expect(await terminal.waitFor('devuser on')).toContain('devuser on sandbox-work');
    });
  });

  describe('faults', () => {
    const world = useWorld(builder);
    const hang = join(world.root, 'hang-once');
    let box: Box;
    beforeAll(async () => {
      await Promise.all([addNamespace(cluster, 'faults'), useSmallImage(world, cluster)]);
      joinCluster(world, cluster, 'faults');
      wrapKubectl(world, cluster, `case "$*" in *" exec "*) rm ${hang} 2>/dev/null && exec sleep 600; esac`);
      box = await createBox(world, await world.repo(), 'x');
    });

    /** Starts a command that, once let go from the node's side, commits and ends. */
    async function atWork(name: string) {
      const script = `echo begun; until [ -e ~/${name} ]; do sleep 0.1; done; git commit -q --allow-empty -m ${name}; : >~/${name}.done; echo ended`;
      const child = world.spawnAi(['sandbox', 'exec', 'x', '--', 'sh', '-c', script]);
      let output = '';
      for (const stream of [child.stdout, child.stderr]) stream.on('data', (chunk) => (output += chunk));
      const closed = once(child, 'close');
      await until(() => output);
      const { items } = await cluster.api.call('GET', '/api/v1/namespaces/faults/persistentvolumeclaims');
      const home = join(cluster.folder, 'volumes', items[0].metadata.uid, 'home/devuser');
      return {
        async finish() {
          world.write(join(home, name), '');
          await until(() => readFileSync(join(home, `${name}.done`)));
        },
        result: async () => [(await closed)[0], output],
      };
    }
    const arrives = (subject: string) =>
      until(async () => (await box.host('git log -1 --format=%s')) === subject, SLOWLY);

    test('a command and its commit outlive a dropped channel', async () => {
      const work = await atWork('dropped');
      const channels = await channelsOf(world);
      expect(channels).toHaveLength(1);
      await endProcess(channels[0]);
      await work.finish();
      expect(await work.result()).toEqual([0, 'begun\nended\n']);
      await arrives('dropped');
    });

    test('a channel that hangs as it opens is given up for another', async () => {
      const work = await atWork('hung');
      world.write(hang, '');
      await endProcess((await channelsOf(world))[0]);
      await work.finish();
      await arrives('hung');
      expect(existsSync(hang)).toBe(false);
    });

    test('a commit made while the API server is away arrives by itself, from the same pod', async () => {
      const [before] = await podsIn(cluster, 'faults');
      const work = await atWork('away');
      await cluster.stopApi();
      try {
        await work.finish();
        await until(async () => (await box.info()).state === 'engine-down', SLOWLY);
        expect((await world.ai(['sandbox', 'create', 'y'])).stderr).toMatch(/ENGINE_DOWN: The cluster does not answer/);
      } finally {
        await cluster.startApi();
      }
      await arrives('away');
      expect(await work.result()).toEqual([0, 'begun\nended\n']);
      expect((await podsIn(cluster, 'faults')).map(({ metadata }) => metadata.uid)).toEqual([before.metadata.uid]);
    });

    test('an evicted pod loses neither files nor a commit that the host had not heard of', async () => {
      await box.sh('echo draft >draft.txt');
      const work = await atWork('evicted');
      const channel = (await channelsOf(world))[0];
      process.kill(channel, 'SIGSTOP');
      await work.finish();
      const { name } = (await podsIn(cluster, 'faults'))[0].metadata;
      await post(`/api/v1/namespaces/faults/pods/${name}/eviction`, {
        apiVersion: 'policy/v1',
        kind: 'Eviction',
        metadata: { name },
      });
      await until(async () => (await podsIn(cluster, 'faults')).length === 0, SLOWLY);
      await endProcess(channel);
      await until(async () => (await box.info()).state === 'stopped', SLOWLY);
      expect(await box.host('git log -1 --format=%s')).not.toBe('evicted');
      expect(await box.sh('git log -1 --format=%s')).toBe('evicted');
      expect(await sync(box)).toBe('');
      expect([await box.host('git log -1 --format=%s'), textOf(box, 'draft.txt')]).toEqual(['evicted', 'draft\n']);
    });

    test('a deleted pod loses nothing: the next command finds the volume as it was', async () => {
      await box.sh('echo unsaved >unsaved.txt; echo mine >~/mine');
      const [{ metadata }] = await podsIn(cluster, 'faults');
      await cluster.api.call('DELETE', `/api/v1/namespaces/faults/pods/${metadata.name}`);
      await until(async () => (await box.info()).state === 'stopped', SLOWLY);
      expect(await box.sh('cat unsaved.txt ~/mine')).toBe('unsaved\nmine');
    });

    test('a deleted volume is filled again from the worktree', async () => {
      await box.sh('echo synced >synced.txt; : >~/gone');
      expect(await sync(box)).toBe('');
      const [name] = await claimsIn('faults');
      await cluster.api.call('DELETE', `/api/v1/namespaces/faults/persistentvolumeclaims/${name}`);
      expect(await box.ai('stop')).toMatchObject({ exitCode: 0 });
      expect(await box.sh('cat synced.txt; test ! -e ~/gone')).toBe('synced');
    });

    test('a sandbox stays in its context when the current one changes', async () => {
      await world.ok('kubectl', [
        'config',
        'set-context',
        'other',
        '--cluster=test',
        '--user=test',
        '--namespace=default',
      ]);
      await world.ok('kubectl', ['config', 'use-context', 'other']);
      onTestFinished(() => void world.ok('kubectl', ['config', 'use-context', 'test']));
      expect(await box.ai('stop')).toMatchObject({ exitCode: 0 });
      expect(await podsIn(cluster, 'faults')).toEqual([]);
      expect(await box.sh('echo back')).toBe('back');
      expect(await podsIn(cluster, 'faults')).toHaveLength(1);
      const { stdout } = await world.ai(['sandbox', 'doctor']);
      expect(stdout).toMatch(/In namespace default of other you may not: create pods, /);
    });
  });

  describe('a sandbox that cannot start gives the reason and leaves nothing', () => {
    const quota = { metadata: { name: 'small' }, spec: { hard: { 'limits.memory': '1Gi' } } };
    const allowing = {
      metadata: { name: 'allow-dns' },
      spec: { podSelector: {}, egress: [{ ports: [{ port: 53 }] }] },
    };
    beforeAll(async () => {
      await Promise.all(['plain', 'quota', 'allowing'].map((name) => addNamespace(cluster, name)));
      await post('/apis/networking.k8s.io/v1/namespaces/allowing/networkpolicies', allowing);
      await post('/api/v1/namespaces/quota/resourcequotas', quota);
      await until(async () =>
        (await cluster.api.text('/api/v1/namespaces/quota/resourcequotas/small')).includes('"used"'),
      );
    });

    test.each([
      ['plain', 'kubernetes.node_selector = ["disk=gold"]', /POD_UNSCHEDULABLE.*didn't match Pod's node affinity/s],
      ['plain', 'limits.memory = "9t"\nkubernetes.memory_request = "9t"', /POD_UNSCHEDULABLE.*Insufficient memory/s],
      ['plain', 'kubernetes.storage_class = "gold"', /VOLUME_FAILED.*"gold" not found/s],
      ['plain', 'kubernetes.runtime_class = "gold"', /CLUSTER_REFUSED.*RuntimeClass "gold" not found/s],
      ['plain', 'kubernetes.context = "gold"', /No cluster to use.*gold/s],
      ['plain', 'network.mode = "full"', /NETWORK_UNSUPPORTED/],
      ['plain', 'limits.pids = 100', /LIMIT_UNSUPPORTED.*podPidsLimit/s],
      ['quota', '', /QUOTA_EXCEEDED.*exceeded quota: small/s],
      ['allowing', '', /NOT_ISOLATED.*allow-dns/s],
    ])('in %s, with %j', async (namespace, settings, reason) => {
      const { world, repo } = await userIn(namespace, settings);
      world.configure({ kubernetes: { patience: 2 } });
      expect((await world.ai(['sandbox', 'create', 'x'])).stderr).toMatch(reason);
      expect([await podsIn(cluster, namespace), await claimsIn(namespace)]).toEqual([[], []]);
      expect(await world.git(repo, 'branch', '--list', 'x')).toBe('');
    });

    test('with an image that the registry lacks, or no registry', async () => {
      const { world } = await userIn('plain', { kubernetes: { registry: undefined } });
      expect((await world.ai(['sandbox', 'create', 'x'])).stderr).toContain('NO_REGISTRY');
      world.configure({ image: { base: `localhost:${cluster.registryPort}/absent:1`, layer: false } });
      expect((await world.ai(['sandbox', 'create', 'x'])).stderr).toMatch(/IMAGE_PULL_FAILED.*absent:1: not found/s);
      expect([await podsIn(cluster, 'plain'), await claimsIn('plain')]).toEqual([[], []]);
    });

    test('with a pod that is deleted before it is watched', async () => {
      const { world } = await userIn('plain', { kubernetes: { node_selector: ['disk=gold'], patience: 3600 } });
      wrapKubectl(world, cluster, 'case "$*" in *"/pods?"*watch=1*) "$real" delete pods --all >/dev/null; esac');
      expect((await world.ai(['sandbox', 'create', 'x'])).stderr).toMatch(/START_FAILED.*It was deleted/s);
      expect([await podsIn(cluster, 'plain'), await claimsIn('plain')]).toEqual([[], []]);
    });

    test('on Ctrl-C while it waits for a node', async () => {
      const { world } = await userIn('plain', { kubernetes: { node_selector: ['disk=gold'], patience: 3600 } });
      const child = world.spawnAi(['sandbox', 'create', 'x']);
      let said = '';
      child.stderr.on('data', (chunk) => (said += chunk));
      await until(() => said.includes('Waiting for the cluster: 0/1 nodes'), SLOWLY);
      child.kill('SIGINT');
      expect((await once(child, 'exit'))[0]).toBe(130);
      expect([await podsIn(cluster, 'plain'), await claimsIn('plain')]).toEqual([[], []]);
    });
  });

  test('a pod that the scheduler leaves waiting for a claim that is bound is made again', async () => {
    await addNamespace(cluster, 'overlooked');
    await post('/apis/storage.k8s.io/v1/storageclasses', { metadata: { name: 'by-hand' }, provisioner: 'test/none' });
    const { world } = await userIn('overlooked', { kubernetes: { storage_class: 'by-hand' } });
    const creating = world.ai(['sandbox', 'create', 'x']);
    const pods = () => podsIn(cluster, 'overlooked');
    const first = await until(
      async () => (await pods()).find((pod) => /unbound/.test(JSON.stringify(pod.status))),
      SLOWLY,
    );
    await cluster.pauseScheduler();
    try {
      const onNode = { matchExpressions: [{ key: 'kubernetes.io/hostname', operator: 'Exists' }] };
      await post('/api/v1/persistentvolumes', {
        metadata: { name: 'by-hand' },
        spec: {
          ...{ accessModes: ['ReadWriteOnce'], capacity: { storage: '10Gi' }, storageClassName: 'by-hand' },
          local: { path: world.mkdir(join(cluster.folder, 'by-hand')) },
          nodeAffinity: { required: { nodeSelectorTerms: [onNode] } },
        },
      });
      await until(async () => (await pods()).some(({ metadata }) => metadata.uid !== first.metadata.uid), SLOWLY);
    } finally {
      await cluster.resumeScheduler();
    }
    expect(await creating).toMatchObject({ exitCode: 0 });
  });

  test('a network that applies its policy late is waited for', async () => {
    await addNamespace(cluster, 'late', 'late');
    const { world, repo } = await userIn('late');
    const box = await createBox(world, repo, 'x');
    const knock = `require('net').connect(443, process.env.KUBERNETES_SERVICE_HOST, () => process.exit(1)); setTimeout(process.exit, 1000)`;
    expect(await box.exec(['node', '-e', knock])).toMatchObject({ exitCode: 0 });
  });

  test('a pod that could reach nothing at first, and then can, is ended', async () => {
    await addNamespace(cluster, 'lapsing', 'lapsing');
    const { world } = await userIn('lapsing');
    expect((await world.ai(['sandbox', 'create', 'x'])).stderr).toContain('does not hold this pod in');
    expect(await podsIn(cluster, 'lapsing')).toEqual([]);
  });

  test('a sandbox starts again at the quota of volumes, and with a kuberc that asks before deleting', async () => {
    await addNamespace(cluster, 'full');
    await post('/api/v1/namespaces/full/resourcequotas', {
      metadata: { name: 'one' },
      spec: { hard: { persistentvolumeclaims: 1 } },
    });
    await until(async () => (await cluster.api.text('/api/v1/namespaces/full/resourcequotas/one')).includes('"used"'));
    const { world, repo } = await userIn('full');
    const defaults = [{ command: 'delete', options: [{ name: 'interactive', default: 'true' }] }];
    world.write(
      join(world.home, '.kube/kuberc'),
      JSON.stringify({ apiVersion: 'kubectl.config.k8s.io/v1beta1', kind: 'Preference', defaults }),
    );
    const box = await createBox(world, repo, 'x');
    expect(await box.ai('stop')).toMatchObject({ exitCode: 0 });
    expect(await box.sh('echo back')).toBe('back');
    expect((await world.ai(['sandbox', 'create', 'y'])).stderr).toContain('QUOTA_EXCEEDED');
    expect(await podsIn(cluster, 'full')).toHaveLength(1);
  });

  test("a second user takes the image from the registry, and prune takes only the first one's leftovers", async () => {
    await addNamespace(cluster, 'shared');
    const [first, second] = [await userIn('shared'), await userIn('shared')];
    const lost = await createBox(first.world, first.repo, 'lost');
    await createBox(first.world, first.repo, 'kept');
    const { stderr, exitCode } = await second.world.ai(['sandbox', 'create', 'theirs']);
    expect([exitCode, stderr]).toEqual([0, expect.not.stringMatching(/Building|Pushing/)]);

    await first.world.endBroker();
    rmSync(dirname(lost.worktree), { recursive: true });
    await first.world.ok('ai', ['sandbox', 'prune', '--yes']);
    const left = [expect.stringMatching(/^ai-kept-/), expect.stringMatching(/^ai-theirs-/)];
    expect((await podsIn(cluster, 'shared')).map(({ metadata }) => metadata.name)).toEqual(left);
    expect(await claimsIn('shared')).toEqual(left);
  });
});
