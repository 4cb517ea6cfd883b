import type { FeatureLink } from '../broker/features.ts';
import type { Link } from '../broker/link.ts';
import type { Config } from '../config/types.ts';
import type { BaseRecord } from '../records/record.ts';

/** The variables that the settings give to commands. `fromHost` looks up those that they pass on. */
export function configuredEnv(
  { env, policy }: Config,
  fromHost: (name: string) => string | undefined,
): Record<string, string> {
  const allowed = Object.fromEntries(policy.env_allowlist.map((name) => [name, { from_host: name }]));
  const values = Object.entries({ ...allowed, ...env }).map(([name, value]) => [
    name,
    typeof value === 'string' ? value : fromHost(value.from_host),
  ]);
  return Object.fromEntries(values.filter(([, value]) => value !== undefined));
}

/** Set where the variables of `[env]` are. */
export const ENV_MARK = 'AGENT_INFRA_ENV';

/** The names of the host's variables that `[env]` passes. */
export function passedNames({ config }: BaseRecord): string[] {
  return Object.values(config.env).flatMap((value) => (typeof value === 'string' ? [] : value.from_host));
}

export function notSet(name: string): string {
  return `[env] passes ${name}, which is not set on the host. The next command that has it set supplies it.`;
}

/** Gives each command the variables of `[env]`. A passed one is held in memory, from the last client that had it. */
export function envLink(link: Link<BaseRecord>): FeatureLink {
  const held = (name: string): string | undefined => link.recall<string>(`env.${name}`);
  const commandEnv = (): Record<string, string> => {
    const values = configuredEnv(link.record.config, held);
    return Object.keys(values).length > 0 ? { ...values, [ENV_MARK]: '1' } : {};
  };
  return {
    commandEnv,
    // Not before `create` has ended, or a setup could put the values in the cache.
    insideServices: { env: () => (link.work ? commandEnv() : {}) },
    onClient(env) {
      for (const name of passedNames(link.record).concat(link.record.config.policy.env_allowlist))
        if (typeof env[name] === 'string') link.remember(`env.${name}`, env[name]);
    },
    warnings: () => passedNames(link.record).flatMap((name) => (held(name) === undefined ? notSet(name) : [])),
  };
}
