import { type SandboxRecord, sandboxFolder } from '../records/record.ts';
import { readCached, writeStored } from '../state/store.ts';
import type { CredentialSource, ProviderId } from './providers.ts';

/** Where each of a sandbox's credentials last came from. */
export type Sources = Partial<Record<ProviderId, CredentialSource>>;

function pathOf({ name }: SandboxRecord): string {
  return sandboxFolder(name, 'credentials.json');
}

export function recordedSources(record: SandboxRecord): Sources {
  return readCached<{ sources: Sources }>(pathOf(record))?.sources ?? {};
}

export function recordSources(record: SandboxRecord, sources: Sources): void {
  writeStored(pathOf(record), { sources });
}

/** What `ls` says of a credential that a sandbox had and has no longer. */
export function needsCredentials({ kind, name }: CredentialSource): string {
  const ways: Partial<Record<typeof kind, string>> = {
    variable: `${name} was held only in memory. The next \`start\`, \`exec\` or \`agent\` from a shell that has it supplies it.`,
    login: 'the shared login has ended. Run `ai sandbox login`.',
  };
  return `needs credentials: ${ways[kind] ?? `there is no longer one from ${name}.`}`;
}

/** For a sandbox that went down with its broker, as in a reboot. */
export function lostCredentials(record: SandboxRecord): string[] {
  return Object.values(recordedSources(record))
    .filter(({ kind }) => kind === 'variable')
    .map(needsCredentials);
}
