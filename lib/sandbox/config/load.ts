import { SandboxError } from '../shared/errors.ts';
import type { Entry } from './check.ts';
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
  /** The same, for those that a profile wins over. */
  underProfile?: (ConfigInput | undefined)[];
  /** Makes no network the default. */
  offline?: boolean;
}

function unknownProfile(profile: string, known: string[]): SandboxError {
  const message = `There is no profile ${showValue(profile)}${didYouMean(profile, known) || '.'}`;
  const choose = known.length > 0 ? `Choose one of ${known.join(', ')}, or add` : 'Add';
  return new SandboxError('UNKNOWN_PROFILE', message, `${choose} a [profiles.<name>] table to .agent-infra.toml.`);
}

/** A repository's file alone opens nothing: it may have been written for its branches' sandboxes, or by anyone. */
function asksForNetwork(all: Entry[], own: Entry[]): boolean {
  const keyOf = ({ path }: Entry): string => path.join('.');
  const chosen = all.filter(({ source, profile }) => source.name === 'options' || profile);
  return (
    own.some((entry) => keyOf(entry) === 'network.mode') ||
    chosen.some((entry) => entry.path[0] === 'network' || keyOf(entry) === 'policy.engine_network')
  );
}

/** The settings in force. Throws INVALID_CONFIG, UNKNOWN_PROFILE or UNTRUSTED_CONFIG. */
export async function loadConfig({
  profile,
  overrides,
  underProfile,
  offline,
  ...place
}: LoadOptions): Promise<Config> {
  const { entries, profiles, devcontainer } = await readLayers(place.repoRoot, overrides, underProfile);
  if (profile !== undefined && !profiles.includes(profile)) throw unknownProfile(profile, profiles);
  refuseUntrusted(place, reachOf(entries, profile));
  const config = merged(inForce(entries, profile)) as Config;
  config.network.allow_private = (merged(ownInForce(entries, profile)) as Config).network.allow;
  // Agents' installs and the setup cache are mounts, which the host backend cannot make.
  if (config.backend === 'host')
    Object.assign(config, { tools: [], workspace: { ...config.workspace, cache_size: 0 } });
  if (offline && config.backend !== 'host' && !asksForNetwork(inForce(entries, profile), ownInForce(entries, profile)))
    config.network.mode = 'none';
  return devcontainer ? { ...config, devcontainer } : config;
}
