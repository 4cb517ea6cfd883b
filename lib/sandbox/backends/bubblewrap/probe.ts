import { existsSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { availableParallelism, release, tmpdir, totalmem } from 'node:os';
import { join } from 'node:path';
import type { Operation } from '../../progress.ts';
import { SandboxError } from '../../shared/errors.ts';
import { hostUser } from '../../shared/host-paths.ts';
import { run } from '../../shared/run.ts';
import { printable } from '../../shared/text.ts';
import { fileIdentity, PROBE_TIMEOUT_MS, remembered } from '../probe-cache.ts';
import type { Engine, Plan } from '../types.ts';
import { LAUNCH_PATH, writeLauncher } from './launcher.ts';
import { managerSocket, probeScope } from './scope.ts';

const APPARMOR_SETTING = '/proc/sys/kernel/apparmor_restrict_unprivileged_userns';

function appArmorRestricts(): boolean {
  return existsSync(APPARMOR_SETTING) && readFileSync(APPARMOR_SETTING, 'utf8').trim() === '1';
}

function refusal(stderr: string): SandboxError {
  const words = printable(stderr.trim());
  // AppArmor lets the namespace be made, then denies the first use of it.
  const denied = /setting up uid map: Permission denied|loopback: Failed RTM_NEW(ADDR|LINK)/.test(stderr);
  if (denied || (appArmorRestricts() && /Permission denied|not permitted/.test(stderr))) {
    const hint =
      'Give bwrap an AppArmor profile that allows `userns` (`ai sandbox doctor` shows how), or install Podman.';
    return new SandboxError('APPARMOR_REFUSED', `AppArmor forbids bubblewrap its user namespace (${words}).`, hint);
  }
  const hint = /namespace|unshare/.test(stderr)
    ? 'Allow user namespaces (the sysctls user.max_user_namespaces and kernel.unprivileged_userns_clone), or use Docker or Podman.'
    : 'Use Docker or Podman, or run again with --verbose.';
  return new SandboxError('ENGINE_FAILED', `bubblewrap cannot start a sandbox: ${words}`, hint);
}

/** Runs Node in a sandbox that is made exactly as a real one is. */
async function trial(binary: string, folder: string, { signal }: Operation): Promise<Engine> {
  const options = { signal, timeoutMs: PROBE_TIMEOUT_MS, cwd: folder, env: { PATH: LAUNCH_PATH } };
  const version = (await run(binary, ['--version'], options)).stdout.trim().replace('bubblewrap ', '');
  const user = hostUser();
  const plan: Plan = {
    name: 'probe',
    hostname: 'probe',
    folder,
    user,
    command: ['node', '--version'],
    mounts: [],
    limits: {},
    shmBytes: 2 ** 20,
    env: {},
    labels: {},
    relabel: false,
  };
  const [file = '', ...args] = writeLauncher({ binary, version }, plan, folder);
  const { exitCode, stderr } = await run(file, args, { ...options, allowFailure: true });
  if (exitCode !== 0) throw refusal(stderr || `exit code ${exitCode}`);
  return {
    backend: 'bubblewrap',
    binary,
    version,
    channel: 'socket',
    rootless: user.uid !== 0,
    selinux: false,
    capacity: { cpus: availableParallelism(), memory: totalmem() },
    ...(await probeScope(folder, signal)),
  };
}

export function probeBubblewrap(binary: string, operation: Operation): Promise<Engine> {
  const files = [binary, process.execPath, managerSocket() ?? ''].map(fileIdentity);
  return remembered('bubblewrap', [files, release(), process.getuid?.(), appArmorRestricts()], async () => {
    const folder = mkdtempSync(join(tmpdir(), 'agent-infra-probe-'));
    try {
      return await trial(binary, folder, operation);
    } finally {
      rmSync(folder, { recursive: true, force: true });
    }
  });
}
