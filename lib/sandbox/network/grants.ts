import { SandboxError } from '../shared/errors.ts';
import { printable } from '../shared/text.ts';
import { digest } from '../state/hash.ts';
import { statePath } from '../state/home.ts';
import { withLock } from '../state/lock.ts';
import { readStored, writeStored } from '../state/store.ts';
import { zoneOf } from './address.ts';
import { formatRule, parseRule, type Rule } from './rules.ts';

/** A host that the user allowed for one repository. It is kept on the host, where no sandbox can write. */
export interface Grant {
  entry: string;
  /** Whether it may lead to a private address. */
  private: boolean;
}

const MAX_GRANTS = 2000;

function pathOf(commonDir: string): string {
  return statePath('network', `${digest(commonDir)}.json`);
}

export function readGrants(commonDir: string): Grant[] {
  return readStored<{ grants: Grant[] }>(pathOf(commonDir))?.grants ?? [];
}

function checked(entry: string): Rule {
  const rule = parseRule(entry);
  if (rule) return rule;
  const hint =
    'Name a host, such as docs.example.com, "*.example.org" or example.org:8443. To allow all, set network.mode = "full".';
  throw new SandboxError('BAD_HOST', `"${printable(entry.slice(0, 300))}" is not a host.`, hint);
}

function update(commonDir: string, change: (grants: Grant[]) => Grant[]): Promise<void> {
  return withLock(`network-${digest(commonDir)}`, async () => {
    const grants = change(readGrants(commonDir));
    if (grants.length > MAX_GRANTS) {
      const hint = 'Revoke some, and use wildcards such as "*.example.org".';
      throw new SandboxError('TOO_MANY_HOSTS', `A repository can have ${MAX_GRANTS} allowed hosts.`, hint);
    }
    writeStored(pathOf(commonDir), { repository: commonDir, grants });
  });
}

/** Allows all of the entries or none, and gives them as they are kept. */
export async function addGrants(commonDir: string, entries: string[], mayBePrivate: boolean): Promise<Grant[]> {
  const added = new Map<string, Grant>();
  for (const rule of entries.map(checked)) {
    // Whoever types a private address means it. A name may lead to one unawares.
    const plainlyPrivate = zoneOf(rule.host.replace(/\/\d+$/, '')) !== 'public';
    added.set(formatRule(rule), { entry: formatRule(rule), private: mayBePrivate || plainlyPrivate });
  }
  await update(commonDir, (grants) => {
    for (const grant of grants) if (grant.private && added.has(grant.entry)) added.set(grant.entry, grant);
    return [...grants.filter(({ entry }) => !added.has(entry)), ...added.values()];
  });
  return [...added.values()];
}

export async function removeGrants(commonDir: string, entries: string[]): Promise<string[]> {
  const removed = entries.map(checked).map(formatRule);
  await update(commonDir, (grants) => {
    const unknown = removed.find((name) => !grants.some(({ entry }) => entry === name));
    if (!unknown) return grants.filter(({ entry }) => !removed.includes(entry));
    const hint = '`ai sandbox net <branch>` lists what it added. Other hosts come from the settings files.';
    throw new SandboxError('HOST_NOT_GRANTED', `\`net allow\` has not added ${unknown} to this repository.`, hint);
  });
  return removed;
}
