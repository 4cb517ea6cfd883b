import type { Config } from '../config/types.ts';
import { hostOfAddress, type Zone, zoneOf } from './address.ts';
import { type Destination, matches, type Rule } from './rules.ts';

export interface Policy {
  mode: Config['network']['mode'];
  allow: Rule[];
  /** What the user's own settings name. These are allowed, and may be private. */
  allowPrivate: Rule[];
  /** The addresses of the host's interfaces. A public one still leads to the host's own services. */
  ownAddresses: string[];
}

export type Refusal = 'no-network' | 'not-listed' | 'private';
export type Verdict = 'allowed' | Refusal;

function listed(rules: Rule[], destination: Destination): boolean {
  return rules.some((rule) => matches(rule, destination));
}

function zone(policy: Policy, host: string): Zone {
  return policy.ownAddresses.some((address) => hostOfAddress(address) === host) ? 'machine' : zoneOf(host);
}

/** Decides on the name alone. It comes before any look-up, since a DNS query is itself a way out. */
export function judgeName(policy: Policy, destination: Destination): Verdict {
  if (policy.mode === 'none') return 'no-network';
  if (listed(policy.allowPrivate, destination)) return 'allowed';
  if (zone(policy, destination.host) !== 'public') return 'private';
  return policy.mode === 'full' || listed(policy.allow, destination) ? 'allowed' : 'not-listed';
}

/**
 * Whether an allowed name may be reached at an address that it resolved to. Whoever runs a name's DNS chooses that
 * address, and under a wildcard that may be anyone. So the looser the user's entry, the less it opens.
 */
export function mayConnect(policy: Policy, destination: Destination, address: string): boolean {
  const host = hostOfAddress(address);
  const where = zone(policy, host);
  if (where === 'public' || listed(policy.allowPrivate, { host, port: destination.port })) return true;
  const opens = (rule: Rule): boolean => where === 'intranet' || (where === 'machine' && !rule.wildcard);
  return listed(policy.allowPrivate.filter(opens), destination);
}
