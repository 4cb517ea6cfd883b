import { homedir } from 'node:os';
import { candidates, type EngineSettings, tryEngine } from '../backends/choose.ts';
import { colimaProfile } from '../backends/colima.ts';
import { placeOf } from '../backends/kubernetes/kubectl.ts';
import { gibibytes, howToEnforce, resolveLimits } from '../backends/limits.ts';
import { forgetProbes } from '../backends/probe-cache.ts';
import type { Engine, Limits } from '../backends/types.ts';
import type { Operation } from '../progress.ts';
import { SandboxError } from '../shared/errors.ts';
import { isWithin } from '../shared/host-paths.ts';
import { plural } from '../shared/text.ts';
import { type Check, type Finding, ok, warning } from './check.ts';
import { type Failures, type Fix, fixesFor } from './fixes.ts';

function describe(engine: Engine): string {
  const { version, rootless, selinux, capacity, env } = engine;
  if (engine.backend === 'kubernetes') return `${version}, ${placeOf(engine)}`;
  const traits = [rootless && 'rootless', selinux && 'SELinux', env.DOCKER_HOST ?? env.CONTAINER_HOST];
  return [version, plural(capacity.cpus, 'CPU'), gibibytes(capacity.memory), ...traits].filter(Boolean).join(', ');
}

/** Asks afresh each backend that the settings allow. `engine` is the one that `create` would take. */
export async function checkEngines(
  config: EngineSettings,
  operation: Operation,
): Promise<{ engine?: Engine; checks: Check[]; fixes: Fix[] }> {
  forgetProbes();
  const results = await Promise.all(
    candidates(config).map(async (name) => ({ name, found: await tryEngine(name, config, operation) })),
  );
  const [engine] = results.flatMap(({ found }) => (found instanceof SandboxError ? [] : [found]));
  const failures: Failures = {};
  const checks = results.map(({ name, found }): Check => {
    if (!(found instanceof SandboxError)) return { name, ...ok(describe(found)) };
    failures[name] = found.code;
    return { name, status: engine ? 'off' : 'failed', message: found.message, hint: found.hint };
  });
  return { engine, checks, fixes: engine ? [] : await fixesFor(failures) };
}

export function checkLimits(engine: Engine, asked: Limits): Finding {
  const { cpus, memory, pids } = resolveLimits(engine, asked);
  if (!memory || !pids) {
    const message = `${engine.backend} cannot limit a sandbox's ${memory ? 'processes' : 'memory'} here.`;
    return warning(message, `${howToEnforce(engine)}.`);
  }
  return ok([...(cpus ? [plural(cpus, 'CPU')] : []), `${gibibytes(memory)} of memory`, `${pids} processes`].join(', '));
}

/** Colima's VM sees only the home folder, unless it was told otherwise. */
export function checkSharing(engine: Engine, folders: string[]): Check[] {
  const outside = folders.find((folder) => !isWithin(folder, homedir()));
  if (!colimaProfile(engine) || !outside) return [];
  const hint = 'If sandboxes do not start, add it to `mounts`, writable, with `colima start --edit`.';
  return [
    {
      name: 'colima',
      ...warning(`${outside} is outside your home, which is all that Colima shares by default.`, hint),
    },
  ];
}
