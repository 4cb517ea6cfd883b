import type { Operation } from '../../progress.ts';
import { SandboxError } from '../../shared/errors.ts';
import { type RunResult, run } from '../../shared/run.ts';
import { shellLine } from '../../shared/text.ts';
import { digest } from '../../state/hash.ts';
import { engineFailed, engineRun } from '../engine-cli.ts';
import type { Engine, Plan } from '../types.ts';
import { ENGINE_TIMEOUT_MS, PLAN_LABEL, removeContainer } from './manage.ts';
import { runArgs, withoutProxies } from './run-args.ts';

const NAME_TAKEN = /name .* is already (in use|used)/;

/** Folders outside the state folder are never relabelled, so say which of them SELinux will hide. */
async function noteUnlabelled(plan: Plan, operation: Operation): Promise<void> {
  for (const { source } of plan.mounts.filter(({ ours }) => !ours)) {
    const { stdout } = await run('stat', ['--format=%C', source], { allowFailure: true });
    if (stdout.includes(':container_')) continue;
    const fix = shellLine(['chcon', '-R', '-t', 'container_file_t', source]);
    const message = `SELinux hides ${source} from the sandbox. Run \`${fix}\`, or set selinux.relabel = false.`;
    operation.onProgress?.({ type: 'notice', message });
  }
}

/** A daemon started with `--bridge=none` takes `--network=bridge` for none, and says nothing. */
async function noteMissingBridge(engine: Engine, operation: Operation): Promise<void> {
  const options = { timeoutMs: ENGINE_TIMEOUT_MS, allowFailure: true };
  if ((await engineRun(engine, ['network', 'inspect', 'bridge'], options)).exitCode === 0) return;
  const message = 'Only programs that use the proxy have a network, since this Docker daemon has no bridge.';
  operation.onProgress?.({ type: 'notice', message });
}

/** Gives whether the container that has the name now runs. If not, it has been removed. */
async function resume(engine: Engine, plan: Plan, hash: string): Promise<boolean> {
  const format = `{{.State.Status}} {{index .Config.Labels "${PLAN_LABEL}"}}`;
  const options = { timeoutMs: ENGINE_TIMEOUT_MS, allowFailure: true };
  const found = await engineRun(engine, ['container', 'inspect', '--format', format, plan.name], options);
  const [status, startedWith] = found.stdout.trim().split(' ');
  if (status === 'running') return true;
  if (status === 'paused') return Boolean(await engineRun(engine, ['unpause', plan.name]));
  if (startedWith === hash && (await engineRun(engine, ['start', plan.name], options)).exitCode === 0) return true;
  await removeContainer(engine, plan);
  return false;
}

export async function startContainer(engine: Engine, plan: Plan, operation: Operation): Promise<void> {
  if (engine.selinux && plan.relabel) await noteUnlabelled(plan, operation);
  if (plan.network && engine.backend === 'docker') await noteMissingBridge(engine, operation);
  const flags = runArgs(engine, plan);
  const hash = digest(flags);
  const args = ['run', `--label=${PLAN_LABEL}=${hash}`, ...flags];
  const env = withoutProxies();
  const launch = (): Promise<RunResult> => {
    // The client is not interrupted: the daemon would go on, and make the container after the caller's rollback.
    operation.signal?.throwIfAborted();
    return engineRun(engine, args, { env, timeoutMs: ENGINE_TIMEOUT_MS, allowFailure: true });
  };

  let result = await launch();
  if (result.exitCode !== 0 && NAME_TAKEN.test(result.stderr)) {
    if (await resume(engine, plan, hash)) return;
    result = await launch();
  }
  if (result.exitCode === 0) return;
  if (!NAME_TAKEN.test(result.stderr)) await removeContainer(engine, plan);
  if (/container-init binary not found|"catatonit"/.test(result.stderr)) {
    throw new SandboxError('ENGINE_FAILED', 'Podman has no init program.', 'Install the package `catatonit`.');
  }
  throw engineFailed(engine, args, result);
}
