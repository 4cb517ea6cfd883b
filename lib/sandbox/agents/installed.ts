import { type SandboxRecord, sandboxFolder } from '../records/record.ts';
import { namesIn } from '../shared/errors.ts';
import { statePath } from '../state/home.ts';
import { readCached, writeStored } from '../state/store.ts';
import type { AgentDefinition } from './definition.ts';
import { findAgent } from './resolve.ts';

/** An agent that a sandbox was started with, and the shared install that it mounts. */
export interface Installed {
  name: string;
  folder?: string;
}

function installedIn(sandbox: string): Installed[] {
  return readCached<{ agents: Installed[] }>(sandboxFolder(sandbox, 'agents.json'))?.agents ?? [];
}

export function recordInstalled(record: SandboxRecord, agents: Installed[]): void {
  writeStored(sandboxFolder(record.name, 'agents.json'), { agents });
}

/** The agents that a sandbox was last started with, whatever the host's PATH holds by now. */
export function installedAgents(record: SandboxRecord): (AgentDefinition & Installed)[] {
  return installedIn(record.name).map((one) => ({ ...findAgent(record.config, one.name), ...one }));
}

export function mountedInstalls(): string[] {
  const sandboxes = namesIn(statePath('sandboxes'));
  return sandboxes.flatMap(installedIn).flatMap(({ folder }) => folder ?? []);
}
