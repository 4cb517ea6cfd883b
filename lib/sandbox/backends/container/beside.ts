import { readFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { SandboxError, unlessMissing } from '../../shared/errors.ts';
import { isWithin, spellingsOf } from '../../shared/host-paths.ts';
import { engineRun } from '../engine-cli.ts';
import { PROBE_TIMEOUT_MS } from '../probe-cache.ts';
import type { Engine } from '../types.ts';

/** The id of the container that this process is in. Docker and Podman both mount its /etc/hostname from a folder of that name. */
function ownContainer(): string | undefined {
  const mounts = unlessMissing(() => readFileSync('/proc/self/mountinfo', 'utf8')) ?? '';
  return /\/([0-9a-f]{64})\/(?:userdata\/)?hostname \/etc\/hostname /.exec(mounts)?.[1];
}

/** Adds the caller's own mounts, if it is in a container of this engine. One that runs inside with it does not know it. */
export async function withCallerMounts(engine: Engine, signal?: AbortSignal): Promise<Engine> {
  const id = ownContainer();
  if (!id || engine.remote) return engine;
  const args = ['container', 'inspect', '--format', '{{json .Mounts}}', id];
  const { exitCode, stdout } = await engineRun(engine, args, {
    signal,
    timeoutMs: PROBE_TIMEOUT_MS,
    allowFailure: true,
  });
  if (exitCode !== 0) return engine;
  const mounts: { Source?: string; Destination: string }[] = JSON.parse(stdout) ?? [];
  return {
    ...engine,
    callerMounts: mounts.map(({ Source = '', Destination }) => ({ source: Source, target: Destination })),
  };
}

/** What the engine calls a path of this process. Under the same name it may have other files, such as the host's own. */
export function pathOnEngine(
  { callerMounts, backend }: Pick<Engine, 'callerMounts' | 'backend'>,
  path: string,
): string {
  if (!callerMounts) return path;
  const real = spellingsOf(path).at(-1) ?? path;
  const [mount] = callerMounts
    .filter(({ target }) => isWithin(real, target))
    .sort((a, b) => b.target.length - a.target.length);
  if (mount?.source) return join(mount.source, relative(mount.target, real));
  throw new SandboxError(
    'MOUNT_UNREACHABLE',
    `This process is in a container, and ${path} is on none of that container's volumes, so ${backend} cannot mount it.`,
    'Keep it, and the state folder (AGENT_INFRA_HOME), on a volume or a bind mount of this container.',
  );
}
