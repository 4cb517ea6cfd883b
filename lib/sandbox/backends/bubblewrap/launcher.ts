import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { SandboxError } from '../../shared/errors.ts';
import { isAtLeast, shellLine, shellQuote } from '../../shared/text.ts';
import { makePrivateFolder } from '../../state/home.ts';
import type { Engine, Plan } from '../types.ts';
import { hostView } from './host-view.ts';
import { seccompFilter } from './seccomp.ts';
import { LIFELINE_FD, OWN_NETWORK, resolverSettings } from './slirp.ts';

const SCRIPT = 'launch.sh';
export const EMPTY_FILE = 'empty';
/** The host's nodes that `--dev` binds. */
const DEVICES = /^\/dev(\/(null|zero|full|random|urandom|tty))?$/;
/** The launcher's own programs are the system's, whatever the caller's PATH holds. */
export const LAUNCH_PATH = '/usr/sbin:/usr/bin:/sbin:/bin';

function sandboxFlags(
  { version }: Pick<Engine, 'version'>,
  plan: Plan,
  file: (name: string, text: string) => string,
): string[] {
  const empty = file(EMPTY_FILE, '');
  const host = plan.hostView ?? hostView(plan, empty);
  const etc = {
    hosts: `127.0.0.1 localhost ${plan.hostname}\n::1 localhost\n`,
    hostname: `${plan.hostname}\n`,
    'nsswitch.conf': `passwd: files\ngroup: files\nhosts: files${plan.network ? ' dns' : ''}\n`,
    ...(plan.network && { 'resolv.conf': resolverSettings() }),
  };
  return [
    ...['user', 'ipc', 'pid', 'uts', 'cgroup-try'].map((namespace) => `--unshare-${namespace}`),
    ...(plan.network ? [] : ['--unshare-net']),
    ...(isAtLeast(version, '0.8') ? ['--disable-userns'] : []),
    // The parent is the launcher. This ends what the main process leaves behind, as a container does.
    '--die-with-parent',
    '--new-session',
    ...['--cap-drop', 'ALL', '--uid', `${plan.user.uid}`, '--gid', `${plan.user.gid}`, '--hostname', plan.hostname],
    ...['--proc', '/proc', '--dev', '/dev'],
    // Root needs no capability to write the kernel's settings, which are the host's.
    ...(plan.user.uid === 0 ? ['--remount-ro', '/proc'] : []),
    ...(isAtLeast(version, '0.7') ? ['--size', `${plan.shmBytes}`] : []),
    ...['/dev/shm', '/tmp', '/var/tmp', '/run'].flatMap((path) => ['--tmpfs', path]),
    ...['--ro-bind-try', '/sys/devices/system/cpu', '/sys/devices/system/cpu'],
    ...host.flags,
    ...Object.entries(etc).flatMap(([name, text]) => ['--ro-bind', file(name, text), `/etc/${name}`]),
    ...plan.mounts.flatMap(({ source, target, readOnly }) => [readOnly ? '--ro-bind' : '--bind', source, target]),
    ...['--remount-ro', '/', '--chdir', '/'],
    ...Object.entries({ ...host.env, ...plan.env }).flatMap(([name, value]) => ['--setenv', name, value]),
  ];
}

/**
 * Root owns the host's device nodes, and could change their modes through a writable mount of them. This goes before
 * bwrap, so that it binds them from a read-only mount in a namespace of its own.
 */
function protectDevices(): string[] {
  const points = readFileSync('/proc/self/mountinfo', 'utf8')
    .split('\n')
    .map((line) => line.split(' ')[4] ?? '');
  const devices = new Set(['/dev', ...points.filter((point) => DEVICES.test(point))]);
  const steps = [...[...devices].map((point) => `mount --no-mtab -o remount,bind,ro ${point}`), 'exec "$@"'];
  const ownMounts = ['unshare', '--user', '--map-root-user', '--mount', '--propagation', 'private'];
  return [...ownMounts, '/bin/sh', '-c', steps.join(' && '), 'sh'];
}

/** Writes the files that start a plan into `folder`, and gives the command to run there. */
export function writeLauncher(
  engine: Pick<Engine, 'binary' | 'version'>,
  plan: Plan,
  folder: string,
  extraFlags: string[] = [],
  { tied = false } = {},
): string[] {
  makePrivateFolder(folder);
  const file = (name: string, data: string | Buffer): string => {
    writeFileSync(join(folder, name), data);
    return join(folder, name);
  };
  const filter = seccompFilter();
  if (!filter) {
    throw new SandboxError('ENGINE_UNSUPPORTED', 'bubblewrap is supported on x64 and arm64.', 'Use Docker or Podman.');
  }
  const flags = [...sandboxFlags(engine, plan, file), '--seccomp', '5', ...extraFlags];
  // The sandbox can read the environment that its init was started with.
  const bwrap = ['env', '-i', engine.binary, ...flags, '--', ...plan.command];
  const start = shellLine([...(plan.user.uid === 0 ? protectDevices() : []), ...bwrap]);
  // With a line after it, the shell stays as bwrap's parent. Tied, the caller is, and takes the sandbox with it.
  file(SCRIPT, `${tied ? 'exec ' : ''}${start} 5<${shellQuote(file('seccomp', filter))} ${LIFELINE_FD}>&-\nexit\n`);
  return [...(plan.network ? OWN_NETWORK : []), '/bin/sh', SCRIPT];
}
