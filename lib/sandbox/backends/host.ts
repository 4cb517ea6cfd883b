import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, mkdirSync, rmSync, symlinkSync } from 'node:fs';
import { availableParallelism, release, totalmem } from 'node:os';
import { delimiter, dirname, join } from 'node:path';
import type { Operation } from '../progress.ts';
import { SandboxError } from '../shared/errors.ts';
import { homeOf, isWithin, pathFolders } from '../shared/host-paths.ts';
import { INSIDE, OWNED_VARIABLE } from '../shared/layout.ts';
import { MARK_VARIABLE, markedProcesses } from '../shared/processes.ts';
import { makePrivateFolder } from '../state/home.ts';
import { localProcesses } from './local-processes.ts';
import type { Backend, Engine, Plan } from './types.ts';

const local = localProcesses('host', markedProcesses);

export function hostEngine(): Engine {
  if (process.platform !== 'linux') {
    throw new SandboxError('ENGINE_UNSUPPORTED', 'The host backend runs only on Linux.', 'Use Docker or Podman.');
  }
  return {
    backend: 'host',
    binary: process.execPath,
    version: release(),
    env: {},
    channel: 'socket',
    rootless: process.getuid?.() !== 0,
    selinux: false,
    enforces: { cpus: false, memory: false, pids: false },
    capacity: { cpus: availableParallelism(), memory: totalmem() },
  };
}

/** Nothing can be mounted, so a folder of links stands for the sandbox's root. Our own programs find it by their path. */
function linkMounts({ mounts }: Plan, root: string): void {
  rmSync(root, { recursive: true, force: true });
  makePrivateFolder(root);
  const outermost = mounts.filter(
    ({ target }) => !mounts.some((other) => other.target !== target && isWithin(target, other.target)),
  );
  // A folder that is given where it is needs no link.
  for (const { source, target } of outermost.filter((mount) => mount.source !== mount.target)) {
    mkdirSync(dirname(join(root, target)), { recursive: true });
    symlinkSync(source, join(root, target));
  }
}

async function start(engine: Engine, plan: Plan, { onProgress }: Operation): Promise<void> {
  if (local.stateOf(plan) === 'running') return;
  const message = 'The host backend isolates nothing: commands run as you, with your files, keys and network.';
  onProgress?.({ type: 'notice', message });
  const root = local.filesOf(plan);
  linkMounts(plan, root);
  const [file = '', ...args] = plan.command.map((word) => (word === INSIDE.worker ? root + word : word));
  // The plan's other variables name paths and a proxy that are not there.
  const env = {
    HOME: homeOf(process.env),
    USER: process.env.USER,
    LANG: plan.env.LANG,
    PATH: [dirname(engine.binary), ...pathFolders()].join(delimiter),
    [MARK_VARIABLE]: root,
    [OWNED_VARIABLE]: plan.env[OWNED_VARIABLE],
    TMUX_TMPDIR: root,
  };
  const log = local.openLog(plan);
  const child = spawn(file, args, { cwd: '/', env, detached: true, stdio: ['ignore', log, log] });
  closeSync(log);
  await once(child, 'spawn');
  child.unref();
  local.noteStarted(plan, child.pid as number);
}

/** The same worker and channel, as plain processes of the user's. */
export const hostBackend: Backend = { usesImages: false, start, ...local.backend };
