import { SandboxError } from '../shared/errors.ts';
import { inForce, merged, ownInForce, readLayers } from './layers.ts';
import { showValue } from './problems.ts';
import { reachOf } from './reach.ts';
import { didYouMean } from './suggest.ts';
import { refuseUntrusted } from './trust.ts';
import type { Config, ConfigInput, ConfigPlace } from './types.ts';

export interface LoadOptions extends ConfigPlace {
  profile?: string;
  /** Flags, or a library caller's settings. They win over the files and need no trust. */
  overrides?: ConfigInput;
}

function unknownProfile(profile: string, known: string[]): SandboxError {
  const message = `There is no profile ${showValue(profile)}${didYouMean(profile, known) || '.'}`;
  const choose = known.length > 0 ? `Choose one of ${known.join(', ')}, or add` : 'Add';
  return new SandboxError('UNKNOWN_PROFILE', message, `${choose} a [profiles.<name>] table to .agent-infra.toml.`);
}

/** The settings in force. Throws INVALID_CONFIG, UNKNOWN_PROFILE or UNTRUSTED_CONFIG. */
export async function loadConfig({ profile, overrides, ...place }: LoadOptions): Promise<Config> {
  const { entries, profiles, devcontainer } = await readLayers(place.repoRoot, overrides);
  if (profile !== undefined && !profiles.includes(profile)) throw unknownProfile(profile, profiles);
  refuseUntrusted(place, reachOf(entries, profile));
  const config = merged(inForce(entries, profile)) as Config;
  config.network.allow_private = (merged(ownInForce(entries, profile)) as Config).network.allow;
  return devcontainer ? { ...config, devcontainer } : config;
}
