import { release } from 'node:os';
import { SandboxError } from '../../shared/errors.ts';
import type { Engine } from '../types.ts';
import type { Endpoint } from './endpoint.ts';

export interface DockerInfo {
  ServerErrors?: string[];
  ServerVersion: string;
  OSType: string;
  OperatingSystem: string;
  KernelVersion: string;
  DefaultRuntime?: string;
  CgroupDriver: string;
  SecurityOptions?: string[] | null;
  CpuCfsQuota: boolean;
  MemoryLimit: boolean;
  PidsLimit: boolean;
  NCPU: number;
  MemTotal: number;
}

export interface PodmanInfo {
  version: { Version: string };
  host: {
    kernel: string;
    serviceIsRemote?: boolean;
    cgroupVersion: string;
    cgroupManager: string;
    cgroupControllers?: string[] | null;
    security: { rootless: boolean; selinuxEnabled: boolean };
    cpus: number;
    memTotal: number;
  };
}

/** A mounted Unix socket works only within one kernel, and SELinux forbids a container to connect to it. */
function placement(sameKernel: boolean, labelled: boolean): Pick<Engine, 'channel' | 'selinux'> {
  const local = sameKernel && process.platform === 'linux';
  // Folders shared into a VM have one fixed label, which containers may use and nobody can change.
  return { channel: local && !labelled ? 'socket' : 'exec', selinux: local && labelled };
}

function inVm(kernel: string): Pick<Engine, 'vm'> {
  return kernel === release() ? {} : { vm: true };
}

export function fromDockerInfo({ binary, env, url = 'unix:' }: Endpoint, info: DockerInfo): Engine {
  if (info.OSType !== 'linux') {
    throw new SandboxError('ENGINE_UNSUPPORTED', 'docker runs Windows containers.', 'Switch it to Linux containers.');
  }
  const has = (option: string): boolean => (info.SecurityOptions ?? []).some((o) => o.startsWith(`name=${option}`));
  // Under WSL2 a desktop engine has the same kernel, but is in another distribution.
  const apart = /Desktop/.test(info.OperatingSystem) || /runsc|kata/.test(info.DefaultRuntime ?? '');
  const cgroups = info.CgroupDriver !== 'none';
  return {
    backend: 'docker',
    binary,
    version: info.ServerVersion,
    env,
    ...placement(url.startsWith('unix:') && info.KernelVersion === release() && !apart, has('selinux')),
    // Docker Desktop for Linux shows the host user's files as root's, as a rootless daemon does.
    rootless: has('rootless') || url.endsWith('/.docker/desktop/docker.sock'),
    ...inVm(info.KernelVersion),
    ...(has('userns') && { remapsUsers: true }),
    enforces: {
      cpus: cgroups && info.CpuCfsQuota,
      memory: cgroups && info.MemoryLimit,
      pids: cgroups && info.PidsLimit,
    },
    capacity: { cpus: info.NCPU, memory: info.MemTotal },
  };
}

export function fromPodmanInfo({ binary, env }: Endpoint, { host, version }: PodmanInfo): Engine {
  const { rootless, selinuxEnabled } = host.security;
  // Without these, rootless Podman accepts a limit and ignores it.
  const cgroups = !rootless || (host.cgroupVersion === 'v2' && host.cgroupManager === 'systemd');
  const controls = (name: string): boolean => cgroups && (host.cgroupControllers ?? []).includes(name);
  return {
    backend: 'podman',
    binary,
    version: version.Version,
    env,
    ...placement(!host.serviceIsRemote && host.kernel === release(), selinuxEnabled),
    rootless,
    ...inVm(host.kernel),
    enforces: { cpus: controls('cpu'), memory: controls('memory'), pids: controls('pids') },
    capacity: { cpus: host.cpus, memory: host.memTotal },
  };
}
