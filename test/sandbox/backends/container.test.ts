// What the engines here cannot show: VMs, SELinux, rootless Docker and other machines.
import { release } from 'node:os';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { isLocal } from '../../../lib/sandbox/backends/container/endpoint.ts';
import { fromDockerInfo, fromPodmanInfo } from '../../../lib/sandbox/backends/container/info.ts';
import { runArgs } from '../../../lib/sandbox/backends/container/run-args.ts';
import { DOCKER_INFO } from './stand-ins.ts';

const docker = (changes, url = 'unix:///run/docker.sock') =>
  fromDockerInfo({ env: {}, url }, { ...DOCKER_INFO, ...changes });
const podman = (changes) => {
  const cgroups = { cgroupVersion: 'v2', cgroupManager: 'systemd', cgroupControllers: ['memory', 'pids'] };
  const host = { kernel: release(), security: { rootless: true, selinuxEnabled: true }, ...cgroups, ...changes };
  return fromPodmanInfo({ env: {} }, { version: {}, host });
};
const plan = {
  ...{ name: 'n', image: 'i', command: ['c'], user: { uid: 1500, gid: 1500 }, limits: {}, env: {}, labels: {} },
  relabel: true,
  mounts: [
    { source: '/state', target: '/a', readOnly: true, ours: true },
    { source: '/repo', target: '/b', readOnly: true, ours: false },
  ],
};
const mountsOf = (args) => args.filter((arg) => /^--(mount|volume)/.test(arg));

test('only a socket or a loopback address is this machine', () => {
  const local = [
    'unix:///a b',
    'tcp://127.0.0.1:2375',
    'localhost:2375',
    'ssh://core@LocalHost:5/run/p.sock',
    'tcp://[::1]:1',
  ];
  const remote = [
    'ssh://box',
    'tcp://127.0.0.1.example.invalid:1',
    'ssh://localhost@box',
    'tcp://[2001:db8::1]:1',
    '::',
  ];
  expect([...local, ...remote].filter(isLocal)).toEqual(local);
  const property = fc.property(fc.ipV4(), (address) => isLocal(`tcp://${address}:2375`) === address.startsWith('127.'));
  fc.assert(property, { seed: 1 });
});

test.runIf(process.platform === 'linux')('the channel is a socket only on this kernel and without SELinux', () => {
  expect(docker({}).channel).toBe('socket');
  expect(docker({ KernelVersion: '6.1-lima' }).channel).toBe('exec');
  expect(docker({ OperatingSystem: 'Docker Desktop' }).channel).toBe('exec');
  expect(docker({}, 'tcp://127.0.0.1:2375').channel).toBe('exec');
  expect(docker({ SecurityOptions: ['name=selinux'] })).toMatchObject({ channel: 'exec', selinux: true });
  expect(podman({})).toMatchObject({ channel: 'exec', selinux: true });
  expect(podman({ serviceIsRemote: true })).toMatchObject({ channel: 'exec', selinux: false });
});

test('a rootless engine enforces only what is delegated to it', () => {
  expect(podman({}).enforces).toEqual({ cpus: false, memory: true, pids: true });
  expect(podman({ cgroupVersion: 'v1' }).enforces.memory).toBe(false);
  expect(docker({ CgroupDriver: 'none' }).enforces.memory).toBe(false);
});

test("runs as whoever stands for the host's user", () => {
  expect(runArgs(docker({}), plan)).toContain('--user=1500:1500');
  expect(runArgs(docker({ SecurityOptions: ['name=rootless'] }), plan)).toContain('--user=0:0');
  expect(runArgs(docker({ SecurityOptions: ['name=userns'] }), plan)).toContain('--userns=host');
});

test('relabels only our own folders, only under SELinux, and only if allowed', () => {
  const [ours, theirs] = ['source=/state,target=/a', 'source=/repo,target=/b'].map(
    (m) => `--mount=type=bind,${m},readonly`,
  );
  const labelled = { ...docker({}), selinux: true };
  expect(mountsOf(runArgs(docker({}), plan))).toEqual([ours, theirs]);
  expect(mountsOf(runArgs(labelled, plan))).toEqual(['--volume=/state:/a:ro,z', theirs]);
  expect(mountsOf(runArgs({ ...labelled, backend: 'podman' }, plan))).toEqual([`${ours},relabel=shared`, theirs]);
  expect(mountsOf(runArgs(labelled, { ...plan, relabel: false }))).toEqual([ours, theirs]);
  expect(runArgs(labelled, plan).join()).not.toContain('label=disable');
  expect(() => runArgs(labelled, { ...plan, mounts: [{ ...plan.mounts[0], source: '/a:b' }] })).toThrow('colon');
});
