import { existsSync, renameSync, rmSync } from 'node:fs';
import type { Operation } from '../progress.ts';
import { TASKS_FOLDER } from '../records/find.ts';
import { foldersOf, type SandboxRecord, sandboxFolder } from '../records/record.ts';
import { writtenFolders } from '../shared/host-paths.ts';
import { INSIDE } from '../shared/layout.ts';
import { someOf } from '../shared/text.ts';
import { makePrivateFolder } from '../state/home.ts';
import { readUntrusted } from '../state/untrusted-file.ts';
import { credentialsOf } from './access.ts';
import { briefing } from './briefing.ts';
import type { AgentDefinition } from './definition.ts';
import { callHelper } from './helper.ts';
import { applySeed, type Seed, STAMP_FILE } from './seed/apply.ts';
import { agentSeed, homeSeed, type PendingSeed, type SeedSource } from './seed/gather.ts';

function sourceOf({ repo }: SandboxRecord): SeedSource {
  return {
    env: process.env,
    repoRoot: repo.root,
    writable: [...writtenFolders(), ...(repo.root ? [`${repo.root}/${TASKS_FOLDER}`] : [])],
  };
}

function seedOf(record: SandboxRecord, agent: AgentDefinition): Promise<PendingSeed> {
  const credentials = credentialsOf(agent, record.config, process.env);
  return agentSeed(
    agent,
    { ...sourceOf(record), credentials, providerSettings: record.config.credentials },
    briefing(record),
  );
}

function notify({ onProgress }: Operation, lead: string, items: unknown[]): void {
  if (items.length > 0) onProgress?.({ type: 'notice', message: `${lead}: ${someOf(items.map(String))}` });
}

async function read(pending: PendingSeed, title: string, operation: Operation): Promise<Seed> {
  const { seed, leftOut } = await pending.read();
  notify(operation, `Left out of the sandbox's ${title}`, leftOut);
  return seed;
}

/** The host folder that is mounted as an agent's settings folder. The sandbox cannot reach its parent. */
export function settingsFolder(record: SandboxRecord, agent: AgentDefinition): string {
  return sandboxFolder(record.name, 'agents', agent.name);
}

/** Makes an agent's settings folder if it has none. No sandbox has had a new one, so the host can fill it itself. */
export async function makeSettingsFolder(
  record: SandboxRecord,
  agent: AgentDefinition,
  operation: Operation,
): Promise<boolean> {
  const folder = settingsFolder(record, agent);
  // A spare has it mounted, empty.
  const inPlace = record.state === 'creating';
  if (!inPlace && existsSync(folder)) return false;
  const aside = inPlace ? folder : sandboxFolder(record.name, 'agents', '.new', agent.name);
  if (!inPlace) rmSync(aside, { recursive: true, force: true });
  const seed = await read(await seedOf(record, agent), `${agent.title} settings`, operation);
  notify(operation, 'Could not copy', await applySeed(makePrivateFolder(aside), seed));
  renameSync(aside, folder);
  return true;
}

function stampOf(folder: string): string | undefined {
  try {
    return readUntrusted(folder, STAMP_FILE, 64)?.toString();
  } catch {
    // Whatever the sandbox has made of the file, the merge inside deals with it.
    return '';
  }
}

/**
 * Brings the host's changes into a running sandbox's home and the given agents' folders. The sandbox can write those,
 * so the merge runs inside. Nothing runs where nothing has changed.
 */
export async function followHost(
  record: SandboxRecord,
  agents: AgentDefinition[],
  { sharedSkills, ...operation }: Operation & { sharedSkills: boolean },
): Promise<void> {
  const seeds: [string, Seed][] = [];
  const home = homeSeed(sourceOf(record), sharedSkills);
  // The host has only the first copy of a remote sandbox's folders, so there the merge always runs.
  const { remote } = record.engine;
  const taken = stampOf(foldersOf(record).home);
  if (taken === undefined ? !home.empty : taken !== home.stamp)
    seeds.push([INSIDE.home, await read(home, 'home', operation)]);
  for (const agent of agents) {
    const pending = await seedOf(record, agent);
    if (!remote && stampOf(settingsFolder(record, agent)) === pending.stamp) continue;
    seeds.push([`${INSIDE.home}/${agent.configFolder}`, await read(pending, `${agent.title} settings`, operation)]);
  }
  if (seeds.length === 0) return;
  const problems = await callHelper(record, 'seed', seeds, operation);
  notify(operation, "Could not bring in the host's settings", Array.isArray(problems) ? problems : []);
}
