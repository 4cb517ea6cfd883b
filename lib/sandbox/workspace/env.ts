import type { Config } from '../config/types.ts';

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
