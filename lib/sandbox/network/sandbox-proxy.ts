import { networkInterfaces } from 'node:os';
import type { Link } from '../broker/link.ts';
import type { SandboxRecord } from '../records/record.ts';
import type { Defaults } from './defaults.ts';
import { readGrants } from './grants.ts';
import type { NetworkLog } from './log.ts';
import { userRegistries } from './npm-access.ts';
import type { Policy } from './policy.ts';
import { SandboxProxy } from './proxy.ts';
import { parseRule, type Rule } from './rules.ts';

function rules(...entries: string[]): Rule[] {
  return entries.flatMap((entry) => parseRule(entry) ?? []);
}

/** The policy of a sandbox as it is now. The grants are read each time, so that a new one holds at once. */
function policyOf({ config, repo }: SandboxRecord, defaults: Defaults): Policy {
  const { mode, allow, allow_private, host_ports } = config.network;
  const grants = readGrants(repo.commonDir);
  // For clients that send even loopback requests to the proxy.
  const hostPorts = host_ports.flatMap((port) => [`localhost:${port}`, `127.0.0.1:${port}`]);
  const privateGrants = grants.filter((grant) => grant.private).map(({ entry }) => entry);
  return {
    mode,
    allow: rules(...defaults.allow, ...allow, ...grants.map(({ entry }) => entry)),
    allowPrivate: rules(...defaults.allowPrivate, ...allow_private, ...hostPorts, ...privateGrants),
    ownAddresses: Object.values(networkInterfaces()).flatMap((all = []) => all.map(({ address }) => address)),
  };
}

export function proxyFor(link: Link, defaults: Defaults, log: NetworkLog): SandboxProxy {
  return new SandboxProxy(link.record.branch, log, () => {
    const { record, hostEnv } = link;
    // The sandbox trusts our certificates only if there was a credential when it started.
    const known = defaults.authenticated.length > 0 ? userRegistries(hostEnv, record.repo.root) : [];
    const registries = known.filter(({ url }) => defaults.authenticated.includes(url.origin));
    return { policy: policyOf(record, defaults), hostEnv, registries };
  });
}
