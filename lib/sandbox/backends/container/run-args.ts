import { SandboxError } from '../../shared/errors.ts';
import type { Engine, Limits, Mount, Plan } from '../types.ts';
import { pathOnEngine } from './beside.ts';
import { volumeMounts } from './volumes.ts';

/** Docker's client copies these into each container from its own settings, passwords and all. */
const PROXY_VARIABLES = ['http', 'https', 'ftp', 'all', 'no'].flatMap((scheme) => [
  `${scheme}_proxy`,
  `${scheme.toUpperCase()}_PROXY`,
]);

/** Docker would mount these `noexec`, which breaks the many builds that run what they unpack there. */
const READ_ONLY_ROOT = ['--read-only', ...['/tmp', '/var/tmp'].map((path) => `--tmpfs=${path}:rw,exec,mode=1777`)];

/** The environment for a client that runs a container. */
export function withoutProxies(): NodeJS.ProcessEnv {
  return Object.fromEntries(Object.entries(process.env).filter(([name]) => !PROXY_VARIABLES.includes(name)));
}

/** `--mount` takes one CSV record. */
export function csv(fields: string[]): string {
  return fields.map((field) => (/[",\r\n]/.test(field) ? `"${field.replaceAll('"', '""')}"` : field)).join(',');
}

function mountFlag(engine: Engine, { target, readOnly, ours, volume, ...mount }: Mount, relabel: boolean): string {
  const source = volume ? mount.source : pathOnEngine(engine, mount.source);
  // Docker would give an empty volume the files and the owner that the image has there.
  const empty = engine.backend === 'docker' ? ['volume-nocopy'] : [];
  if (volume) return `--mount=${csv(['type=volume', `source=${source}`, `target=${target}`, ...empty])}`;
  // The label is the shared one, since a repository's sandboxes have folders in common.
  const label = engine.selinux && relabel && ours;
  if (label && engine.backend === 'docker') {
    if (!`${source}${target}`.includes(':')) return `--volume=${source}:${target}:${readOnly ? 'ro,z' : 'z'}`;
    const hint = 'Set AGENT_INFRA_HOME to a path with no colon, or use Podman.';
    throw new SandboxError('MOUNT_UNSUPPORTED', `Docker cannot relabel ${source}, as it has a colon.`, hint);
  }
  const options = [...(readOnly ? ['readonly'] : []), ...(label ? ['relabel=shared'] : [])];
  return `--mount=${csv(['type=bind', `source=${source}`, `target=${target}`, ...options])}`;
}

export function limitFlags({ cpus, memory, pids }: Limits): string[] {
  return [
    ...(cpus ? [`--cpus=${cpus}`] : []),
    ...(memory ? [`--memory=${memory}`, `--memory-swap=${memory}`] : []),
    ...(pids ? [`--pids-limit=${pids}`] : []),
  ];
}

/** The ids that processes have inside, chosen so that their files are the host user's. */
function userInside(engine: Engine, user: Plan['user']): Plan['user'] {
  return engine.backend === 'docker' && engine.rootless && !engine.remote ? { uid: 0, gid: 0 } : user;
}

function dockerFlags(engine: Engine, env: Plan['env']): string[] {
  return [
    '--log-driver=json-file',
    ...(engine.remapsUsers && !engine.remote ? ['--userns=host'] : []),
    // A name with no value, which the client's environment lacks too, stays unset.
    ...PROXY_VARIABLES.filter((name) => !(name in env)).map((name) => `--env=${name}`),
  ];
}

/** These also overrule a containers.conf that shares more of the host. */
function podmanFlags(engine: Engine): string[] {
  const throughService = engine.env.CONTAINER_HOST ?? engine.env.CONTAINER_CONNECTION;
  return [
    '--log-driver=k8s-file',
    '--http-proxy=false',
    '--pid=private',
    '--uts=private',
    ...(throughService ? [] : ['--env-host=false']),
  ];
}

/** What keeps the engine's own settings out of any container of ours. */
export function engineFlags(engine: Engine, env: Plan['env']): string[] {
  return engine.backend === 'podman' ? podmanFlags(engine) : dockerFlags(engine, env);
}

/** Never the host's own. Podman's `private` is its bridge, or when rootless slirp4netns or pasta. */
function networkOf(engine: Engine, plan: Plan): string {
  if (plan.engineNetwork) return plan.engineNetwork;
  if (!plan.network) return 'none';
  return engine.backend === 'podman' ? 'private' : 'bridge';
}

/** What follows `run` to start a plan. */
export function runArgs(engine: Engine, plan: Plan): string[] {
  const [program, ...args] = plan.command;
  if (!plan.image || !program) throw new Error('A container needs an image and a command.');
  // The daemon would take the sources for paths of its own machine.
  if (engine.remote && plan.mounts.length > 0) throw new Error('A remote engine can mount nothing of this machine.');
  const { uid, gid } = userInside(engine, plan.user);
  return [
    '--detach',
    `--name=${plan.name}`,
    `--hostname=${plan.hostname}`,
    `--add-host=${plan.hostname}:127.0.0.1`,
    `--user=${uid}:${gid}`,
    '--init',
    '--cap-drop=ALL',
    '--security-opt=no-new-privileges',
    `--network=${networkOf(engine, plan)}`,
    '--ipc=private',
    `--shm-size=${plan.shmBytes}`,
    '--pull=never',
    '--no-healthcheck',
    '--log-opt=max-size=1m',
    '--stop-signal=SIGKILL',
    '--workdir=/',
    // A confined container could use none of its mounts without their labels.
    ...(engine.selinux && !plan.relabel ? ['--security-opt=label=disable'] : []),
    ...engineFlags(engine, plan.env),
    ...(engine.backend === 'podman' && engine.rootless ? ['--userns=keep-id'] : []),
    ...limitFlags(plan.limits),
    ...(plan.readOnlyRoot ? READ_ONLY_ROOT : []),
    ...(plan.ociRuntime ? [`--runtime=${plan.ociRuntime}`] : []),
    ...plan.mounts.map((mount) => mountFlag(engine, mount, plan.relabel)),
    ...volumeMounts(plan).map((fields) => `--mount=${csv(fields)}`),
    ...Object.entries(plan.env).map(([name, value]) => `--env=${name}=${value}`),
    ...Object.entries(plan.labels).map(([name, value]) => `--label=${name}=${value}`),
    `--entrypoint=${program}`,
    '--',
    plan.image,
    ...args,
  ];
}
