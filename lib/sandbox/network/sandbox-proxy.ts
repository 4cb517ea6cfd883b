import { networkInterfaces } from 'node:os';
import { isDeepStrictEqual } from 'node:util';
import type { Link } from '../broker/link.ts';
import { toolRegistries } from '../host/runtime-hosts.ts';
import type { BaseRecord } from '../records/record.ts';
import type { Defaults } from './defaults.ts';
import { type Grant, readGrants } from './grants.ts';
import type { NetworkLog } from './log.ts';
import { userRegistries } from './npm-access.ts';
import type { Policy } from './policy.ts';
import { SandboxProxy, type Terms } from './proxy.ts';
import { parseRule, type Rule } from './rules.ts';

/** An install makes hundreds of requests a second, and need not read npm's settings for each. */
const REUSE_MS = 500;

function rules(...entries: string[]): Rule[] {
  return entries.flatMap((entry) => parseRule(entry) ?? []);
}

function policyOf({ config }: BaseRecord, defaults: Defaults, grants: Grant[]): Policy {
  const { mode, allow, allow_private, host_ports } = config.network;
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

export function proxyFor(link: Link<BaseRecord>, defaults: Defaults, log: NetworkLog): SandboxProxy {
  let last: { terms: Terms; grants: Grant[]; until: number } | undefined;
  return new SandboxProxy(link.record.branch, log, () => {
    const { record, hostEnv } = link;
    // The grants are read each time, so that a change holds at once.
    const grants = readGrants(record.repo.commonDir);
    const fresh = last?.terms.hostEnv === hostEnv && performance.now() < last.until;
    if (last && fresh && isDeepStrictEqual(grants, last.grants)) return last.terms;
    // The sandbox trusts our certificates only if there was a credential when it started.
    const known =
      defaults.authenticated.length > 0
        ? [...userRegistries(hostEnv, record.repo.root), ...toolRegistries(defaults.families, hostEnv)]
        : [];
    const registries = known.filter(({ url }) => defaults.authenticated.includes(url.origin));
    const terms = { policy: policyOf(record, defaults, grants), hostEnv, registries };
    last = { terms, grants, until: performance.now() + REUSE_MS };
    return terms;
  });
}
