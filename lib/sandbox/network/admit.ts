import { lookup } from 'node:dns/promises';
import { bareHost } from './address.ts';
import { companyProxyFor } from './company-proxy.ts';
import { explain } from './dial.ts';
import { judgeName, mayConnect, type Policy, type Refusal } from './policy.ts';
import type { Destination } from './rules.ts';
import type { Upstream } from './upstream.ts';

/** Decides on one connection, and gives the refusal, or the way there with only the addresses that were checked. */
export async function admit(
  policy: Policy,
  hostEnv: NodeJS.ProcessEnv,
  destination: Destination,
  scheme: string,
): Promise<Upstream | Refusal> {
  const verdict = judgeName(policy, destination);
  if (verdict !== 'allowed') return verdict;
  const url = new URL(`${scheme}//${destination.host}:${destination.port}`);
  // Behind a company proxy, outside names often do not resolve here at all.
  if (companyProxyFor(hostEnv, url)) return { hostEnv, url };
  const found = await lookup(bareHost(destination.host), { all: true }).catch((error) => {
    throw explain(error, url.host);
  });
  const addresses = found.filter(({ address }) => mayConnect(policy, destination, address));
  return addresses.length > 0 ? { hostEnv, url, addresses } : 'private';
}
