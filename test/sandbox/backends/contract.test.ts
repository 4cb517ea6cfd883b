import { randomBytes } from 'node:crypto';
import { readFileSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import type { Engine, Plan } from '../../../lib/sandbox/backends/types.ts';
import { eachEngine, ensureNodeImage, until, useWorld } from '../../support/index.ts';
import { driverFor, planIn } from './driver.ts';

const ODD = `a b:c,d="e" 'f' $g`;

/** Runs inside, and writes what it finds. */
const SURVEY = `
cd /workspace
echo started >> starts
orphan=$(sleep 0.01 >/dev/null & echo $!)
for i in $(seq 400); do [ -e /proc/$orphan ] || break; sleep 0.05; done
mkdir -p facts && cd facts
cat /proc/self/status > status
cat /proc/self/mountinfo > mounts
cat /proc/net/dev > interfaces
cat /proc/[0-9]*/stat > processes
cat /proc/[0-9]*/environ | tr '\\0' '\\n' > environ
cat ../.git "/odd target,\\"x\\"/file" > files
(cd /sys/fs/cgroup; cat memory.max pids.max cpu.max memory.swap.max memory/memory.limit_in_bytes pids/pids.max cpu/cpu.cfs_quota_us) > limits
df -k /dev/shm > shm
id -un > user
node -e 'const { lookup } = require("dns").promises, name = require("os").hostname();
  Promise.all([name, "localhost"].map((host) => lookup(host, 4))).then((found) => console.log(name, ...found.map((f) => f.address)))' > names
{ echo x > ../.git || echo refused; touch "/odd target,\\"x\\"/new" || echo refused; } > writes
echo last words >&2
touch done
trap '' TERM
setsid sleep "$MARK" &
until [ -e ../quit ]; do sleep 0.1; done
`;

eachEngine('the backend contract', (testEngine) => {
  const world = useWorld(testEngine);
  const driver = driverFor(world);
  const { call } = driver;
  const workspace = world.mkdir(join(world.root, ODD));
  const mark = `9${Math.random().toString().slice(2, 9)}`;
  const fact = (name) => readFileSync(join(workspace, 'facts', name), 'utf8');
  const starts = () => readFileSync(join(workspace, 'starts'), 'utf8').split('\n').length - 1;
  const state = async () => (await call('states', [plan]))[0];
  const survivors = async () =>
    (await world.ok('ps', ['-A', '-o', 'args='])).split('\n').filter((line) => line === `sleep ${mark}`);
  const contained = testEngine.backend !== 'bubblewrap';
  let engine: Engine;
  let plan: Plan;

  async function start(changes = {}) {
    rmSync(join(workspace, 'facts'), { recursive: true, force: true });
    await call('start', { ...plan, ...changes }, {});
    await until(async () => fact('done') === '' && (await survivors()).length > 0);
  }

  beforeAll(async () => {
    const proxy = 'http://me:proxy-password@proxy.invalid:1';
    world.write(
      join(world.home, '.docker/config.json'),
      JSON.stringify({ proxies: { default: { httpProxy: proxy, allProxy: proxy } } }),
    );
    driver.env = { HOST_SECRET: 'made-up-secret', HTTP_PROXY: proxy, https_proxy: proxy };
    engine = await call('engine');
    const { user } = planIn(world, {});
    const mount = (source, target, readOnly = true) => ({ source, target, readOnly, ours: true });
    world.write(join(workspace, '.git'), 'host pointer\n');
    world.write(join(world.root, `${ODD} 2`, 'file'), 'odd\n');
    plan = planIn(world, {
      image: contained ? await ensureNodeImage(testEngine) : undefined,
      mounts: [
        mount(workspace, '/workspace', false),
        mount(world.write(join(world.root, 'pointer'), 'own pointer\n'), '/workspace/.git'),
        mount(join(world.root, `${ODD} 2`), '/odd target,"x"'),
        mount(world.write(join(world.root, 'passwd'), `devuser:x:${user.uid}:${user.gid}::/:/bin/sh\n`), '/etc/passwd'),
      ],
      limits: await call('limits', engine.enforces.cpus ? { cpus: 0.5, memory: 2 ** 28, pids: 77 } : {}),
      env: { MARK: mark, TEXT: ODD },
      labels: { 'agent-infra.test': world.root },
      command: ['sh', '-c', SURVEY],
    });
  });
  afterAll(() => call('remove', plan));

  test('a missing instance is reported, and may be stopped and removed', async () => {
    expect(await state()).toBe('missing');
    await call('stop', plan);
    await call('remove', plan);
    expect(await call('lastWords', plan)).toBe('');
  });

  test('starts, outlives its caller, and is found by label', async () => {
    await start();
    expect(await call('states', [{ ...plan, name: plan.name.slice(0, -1) }, plan])).toEqual(['missing', 'running']);
    expect(await call('labelled', 'agent-infra.test', world.root)).toEqual([plan.name]);
    expect(await call('labelled', 'agent-infra.test', `${world.root}x`)).toEqual([]);
    await until(async () => (await call('lastWords', plan)).includes('last words'));
  });

  test('has no capabilities, new privileges, network or zombies', () => {
    expect(fact('status')).toMatch(/CapPrm:\s0+\nCapEff:\s0+\nCapBnd:\s0+\n/);
    expect(fact('status')).toMatch(/NoNewPrivs:\s1\nSeccomp:\s2/);
    expect(fact('interfaces')).toContain('lo:');
    expect(fact('interfaces')).not.toMatch(/\b(eth|en|wl|tap)\w+:/);
    expect(fact('processes')).toMatch(/^1 \((.*init|bwrap)\)/);
    expect(fact('processes')).not.toMatch(/\) Z /);
  });

  test("has the plan's variables and none of the host's", () => {
    expect(fact('environ')).toContain(`TEXT=${ODD}\n`);
    expect(fact('environ')).not.toMatch(/secret|proxy|AGENT_INFRA_HOME/i);
    expect(fact('names')).toBe('box 127.0.0.1 127.0.0.1\n');
  });

  test("mounts files and odd paths, read-only where asked, and writes as the host's user", () => {
    expect(fact('files')).toBe('own pointer\nodd\n');
    expect(fact('writes')).toBe('refused\nrefused\n');
    expect(fact('user')).toBe('devuser\n');
    expect(statSync(join(workspace, 'starts'))).toMatchObject(plan.user);
  });

  test("cannot change the host's kernel settings or device nodes", () => {
    const flagsAt = (path) => {
      const mounts = fact('mounts')
        .split('\n')
        .map((line) => line.split(' '));
      return mounts.findLast((fields) => `${path}/`.startsWith(`${fields[4]}/`))[5];
    };
    // An ordinary user owns neither, and an engine that runs as root makes nodes of its own.
    if (plan.user.uid === 0 || contained) expect(flagsAt('/proc/sys/kernel')).toMatch(/^ro,/);
    if (plan.user.uid !== 0 || contained) return;
    for (const node of ['null', 'zero', 'full', 'random', 'urandom', 'tty'])
      expect(flagsAt(`/dev/${node}`)).toMatch(/^ro,/);
  });

  test('applies the limits that it claims to enforce, and refuses the others', async () => {
    expect(fact('shm')).toMatch(/ 32768 /);
    if (!engine.enforces.cpus)
      await expect(call('limits', { cpus: 1 })).rejects.toMatchObject({ code: 'LIMIT_UNSUPPORTED' });
    else if (contained)
      expect(fact('limits').split(/\s/)).toEqual(expect.arrayContaining([`${2 ** 28}`, '77', '50000']));
  });

  test.runIf(contained)('dials a byte-exact stream', async () => {
    const bytes = Buffer.concat([Buffer.from([0x10, 0x11]), randomBytes(2 ** 21)]);
    expect((await driver.run(['dial', plan, ['cat']], bytes)).bytes.equals(bytes)).toBe(true);
  });

  test('leaves a running instance alone, even for another plan', async () => {
    await call('start', { ...plan, hostname: 'other' }, {});
    expect(await survivors()).toHaveLength(1);
    expect(starts()).toBe(1);
  });

  test('stops every process, then starts an equal plan again and replaces a changed one', async () => {
    const id = async () => contained && world.ok(testEngine.backend, ['inspect', '--format={{.Id}}', plan.name]);
    const first = await id();
    await call('stop', plan);
    expect(await survivors()).toEqual([]);
    expect(await state()).toBe('stopped');
    await start();
    expect(await id()).toBe(first);
    await call('stop', plan);
    await start({ hostname: 'other' });
    expect(fact('names')).toMatch(/^other /);
    expect(starts()).toBe(3);
  });

  test('stops when its main process ends', async () => {
    world.write(join(workspace, 'quit'), '');
    await until(async () => (await state()) === 'stopped');
    expect(await survivors()).toEqual([]);
    rmSync(join(workspace, 'quit'));
  });

  // Rootless engines cannot pause on cgroup v1.
  test.runIf(['docker', 'podman'].includes(testEngine.name))(
    'resumes or stops a container that was paused',
    async () => {
      await start();
      for (const [verb, after] of [
        ['start', 'running'],
        ['stop', 'stopped'],
      ]) {
        await world.ok(testEngine.backend, ['pause', plan.name]);
        expect(await state()).toBe('stopped');
        await call(verb, plan, {});
        expect(await state()).toBe(after);
      }
      expect(await survivors()).toEqual([]);
    },
  );

  test('removes a running instance', async () => {
    await start();
    await call('remove', plan);
    expect(await survivors()).toEqual([]);
    expect(await state()).toBe('missing');
  });

  test('a start that fails says why and leaves nothing', async () => {
    const mounts = [{ source: join(world.root, 'absent'), target: '/x', readOnly: true, ours: true }];
    await expect(call('start', { ...plan, mounts }, {})).rejects.toMatchObject({
      code: 'ENGINE_FAILED',
      message: expect.stringContaining('absent'),
    });
    expect(await state()).toBe('missing');
  });
});
