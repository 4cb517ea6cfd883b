import { existsSync, rmSync } from 'node:fs';
import { SandboxError } from '../shared/errors.ts';
import { printable } from '../shared/text.ts';
import { digest } from '../state/hash.ts';
import { statePath } from '../state/home.ts';
import { readCached, writeStored } from '../state/store.ts';
import { findDevcontainers } from './devcontainer/find.ts';
import { repositoryFile } from './files.ts';
import { readLayers } from './layers.ts';
import { describeReach, type Reach, reachOf } from './reach.ts';
import type { ConfigPlace } from './types.ts';

/** All that a repository's file asks for, in every profile. */
export interface TrustRequest {
  file: string;
  items: (Reach & { trusted: boolean })[];
  /** Give this to `grantTrust`, so that only what was shown is trusted. */
  fingerprint: string;
}

function recordPath({ commonDir }: ConfigPlace): string {
  return statePath('trust', `${digest(commonDir, 32)}.json`);
}

/** A damaged record trusts nothing. */
function trustedIds(place: ConfigPlace): Set<string> {
  return new Set(readCached<{ ids: string[] }>(recordPath(place))?.ids);
}

function fileOf(place: ConfigPlace): string {
  const root = place.repoRoot ?? place.commonDir;
  return findDevcontainers(root)[0] ?? repositoryFile(root);
}

export function refuseUntrusted(place: ConfigPlace, reach: Reach[]): void {
  if (reach.length === 0) return;
  const trusted = trustedIds(place);
  const lines = describeReach(reach.filter((item) => !trusted.has(item.id)));
  if (lines.length === 0) return;
  const otherwise = fileOf(place).endsWith('.json')
    ? 'run `ai sandbox init`, whose file replaces this one'
    : 'take these values out of the file';
  const state = trusted.size > 0 ? 'has changed since you trusted it, and reaches' : 'reaches';
  throw new SandboxError(
    'UNTRUSTED_CONFIG',
    [`${printable(fileOf(place))} ${state} beyond the sandbox:`, ...lines].join('\n  '),
    `If you agree, run \`ai sandbox trust\`. Otherwise ${otherwise}.`,
  );
}

/** What the repository's file asks for, whether or not it is trusted already. */
export async function reviewTrust(place: ConfigPlace): Promise<TrustRequest> {
  const { entries, profiles } = await readLayers(place.repoRoot);
  const reach = [undefined, ...profiles].flatMap((profile) => reachOf(entries, profile));
  const byId = new Map(reach.map((item) => [item.id, item]));
  const trusted = trustedIds(place);
  return {
    file: fileOf(place),
    items: [...byId.values()].map((item) => ({ ...item, trusted: trusted.has(item.id) })),
    fingerprint: digest([place.commonDir, [...byId.keys()].sort()], 64),
  };
}

/** The items that the user has yet to trust, or `undefined` where there are none. */
export async function pendingTrust(place: ConfigPlace): Promise<TrustRequest | undefined> {
  const request = await reviewTrust(place);
  const items = request.items.filter((item) => !item.trusted);
  return items.length > 0 ? { ...request, items } : undefined;
}

/** Trusts what the file asks for now, and nothing that it asked for earlier. */
export async function grantTrust(place: ConfigPlace, fingerprint: string): Promise<void> {
  const request = await reviewTrust(place);
  if (request.fingerprint !== fingerprint) {
    const message = `${printable(request.file)} changed after it was shown, so nothing was trusted.`;
    throw new SandboxError('CONFIG_CHANGED', message, 'Run the command again to see what it asks for now.');
  }
  writeStored(recordPath(place), { commonDir: place.commonDir, ids: request.items.map((item) => item.id) });
}

/** Forgets all trust in a repository, and says whether there was any. It works even where the file is broken. */
export function revokeTrust(place: ConfigPlace): boolean {
  const had = existsSync(recordPath(place));
  rmSync(recordPath(place), { force: true });
  return had;
}
