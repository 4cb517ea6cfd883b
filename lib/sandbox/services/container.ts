import { ENGINE_TIMEOUT_MS, removeContainer } from '../backends/container/manage.ts';
import { csv, engineFlags, limitFlags, withoutProxies } from '../backends/container/run-args.ts';
import { engineRun } from '../backends/engine-cli.ts';
import { resolveLimits } from '../backends/limits.ts';
import { ownerLabel, SANDBOX_LABEL } from '../lifecycle/plan.ts';
import { instanceOf, type SandboxRecord } from '../records/record.ts';
import { allSettled } from '../shared/concurrency.ts';
import { serviceInstance, serviceInstances } from './names.ts';
import type { Service } from './service.ts';
import { ensureVolume } from './volumes.ts';

/** What an entrypoint that starts as root needs to take over its data folder and become the server's user. */
const TO_LEAVE_ROOT = ['CHOWN', 'DAC_OVERRIDE', 'FOWNER', 'SETGID', 'SETUID'];
const GRACE_SECONDS = 10;
const OPTIONS = { timeoutMs: ENGINE_TIMEOUT_MS };

function runArgs(record: SandboxRecord, service: Service, mounts: string[]): string[] {
  const { user, env = {} } = service;
  const isRoot = !user || /^(?:root|0)(?::|$)/.test(user);
  return [
    '--detach',
    `--name=${serviceInstance(record, service.name).name}`,
    `--network=container:${instanceOf(record).name}`,
    ...(user ? [`--user=${user}`] : []),
    '--init',
    '--cap-drop=ALL',
    ...(isRoot ? TO_LEAVE_ROOT.map((capability) => `--cap-add=${capability}`) : []),
    '--security-opt=no-new-privileges',
    '--ipc=private',
    '--shm-size=256m',
    '--pull=never',
    '--no-healthcheck',
    '--log-opt=max-size=1m',
    `--stop-timeout=${GRACE_SECONDS}`,
    ...engineFlags(record.engine, env),
    ...limitFlags(resolveLimits(record.engine, record.config.limits)),
    ...mounts,
    ...Object.entries(env).map(([name, value]) => `--env=${name}=${value}`),
    `--label=${ownerLabel().join('=')}`,
    `--label=${SANDBOX_LABEL}=${record.name}`,
    '--',
    service.image,
    ...(service.command ?? []),
  ];
}

export async function isServiceRunning(record: SandboxRecord, service: string): Promise<boolean> {
  const args = ['container', 'inspect', '--format={{.State.Running}}', serviceInstance(record, service).name];
  return (await engineRun(record.engine, args, { ...OPTIONS, allowFailure: true })).stdout.trim() === 'true';
}

/** Always a new container, since an old one belongs to the network of the sandbox's last start. */
export async function runService(record: SandboxRecord, service: Service): Promise<void> {
  const mountOf = async (folder: string): Promise<string> =>
    `--mount=${csv(['type=volume', `source=${await ensureVolume(record, service.name, folder)}`, `target=${folder}`])}`;
  const [mounts] = await allSettled([
    allSettled(service.data.map(mountOf)),
    removeContainer(record.engine, serviceInstance(record, service.name)),
  ]);
  // Not interrupted: the daemon would go on, and make the container after the rollback.
  await engineRun(record.engine, ['run', ...runArgs(record, service, mounts)], { ...OPTIONS, env: withoutProxies() });
}

/** Lets each service write its data out, and removes its container. Its volumes stay. */
export async function removeServices(record: SandboxRecord): Promise<void> {
  await allSettled(
    serviceInstances(record).map(async (instance) => {
      await engineRun(record.engine, ['stop', instance.name], { ...OPTIONS, allowFailure: true });
      await removeContainer(record.engine, instance);
    }),
  );
}
