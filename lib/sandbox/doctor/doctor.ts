import type { BackendName } from '../backends/types.ts';
import { userFile } from '../config/files.ts';
import { merged } from '../config/layers.ts';
import { loadConfig } from '../config/load.ts';
import type { Config, ConfigInput } from '../config/types.ts';
import type { Operation } from '../progress.ts';
import { locate, mainCheckout } from '../records/locate.ts';
import type { Repository } from '../records/record.ts';
import { statePath } from '../state/home.ts';
import { type Check, check, ok } from './check.ts';
import { checkEngines, checkLimits, checkSharing } from './engines.ts';
import type { Fix } from './fixes.ts';
import { checkBroker, checkNode, checkSpares, checkState } from './host.ts';

export interface DoctorOptions extends Operation {
  /** A folder in the repository whose settings to check. Outside any, only the user's are checked. */
  repo?: string;
  profile?: string;
  /** Settings over those of the files, as for `createSandbox`. */
  config?: ConfigInput;
}

export interface Diagnosis {
  /** Whether no check failed. */
  usable: boolean;
  /** The backend that `createSandbox` would take. */
  backend: BackendName | null;
  checks: Check[];
  /** Where no backend works, ways to get one, best first. */
  fixes: Fix[];
}

/** Where the repository's settings cannot be used, the other checks go on with the user's, or else the defaults. */
async function checkSettings(
  repo: Repository | undefined,
  { profile, config: overrides }: DoctorOptions,
): Promise<[Check, Config]> {
  const own = { repoRoot: undefined, commonDir: '' };
  let config: Config | undefined;
  const result = await check('settings', async () => {
    config = await loadConfig({
      ...(repo ? { repoRoot: repo.root, commonDir: repo.commonDir } : own),
      profile,
      overrides,
    });
    return ok(
      repo ? `valid for ${repo.root ?? repo.commonDir}` : `valid (outside a repository, only ${userFile()} counts)`,
    );
  });
  return [result, config ?? (await loadConfig({ ...own, overrides }).catch(() => merged([]) as Config))];
}

/** Checks all that making a sandbox depends on, and names the fix for whatever is wrong. */
export async function doctor(options: DoctorOptions = {}): Promise<Diagnosis> {
  // A missing repository is no fault of the machine, and a missing git has a check of its own.
  const repository = await locate(options.repo ?? '.').then(mainCheckout, () => undefined);
  const [settings, config] = await checkSettings(repository, options);
  const state = await check('state', checkState);
  const { checkGit, checkIdentity } = await import('./git.ts');
  const [git, { engine, checks: backends, fixes }, broker] = await Promise.all([
    check('git', checkGit),
    checkEngines(config, options),
    state.status === 'failed' ? undefined : check('broker', checkBroker),
  ]);
  const checks = [await check('node', checkNode), git, settings, ...backends];
  if (repository) checks.push(await check('identity', () => checkIdentity(repository)));
  if (engine?.backend === 'kubernetes') {
    checks.push(...(await (await import('../backends/kubernetes/doctor.ts')).checkCluster(engine, config, options)));
  }
  if (engine) {
    checks.push(await check('limits', () => checkLimits(engine, config.limits)));
    checks.push(...checkSharing(engine, [statePath(), ...(repository ? [repository.commonDir] : [])]));
  }
  checks.push(state, ...(broker ? [broker, await check('spare', () => checkSpares(config))] : []));
  return { usable: checks.every(({ status }) => status !== 'failed'), backend: engine?.backend ?? null, checks, fixes };
}
