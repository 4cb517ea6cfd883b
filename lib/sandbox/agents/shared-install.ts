import { existsSync, mkdtempSync, rmSync } from 'node:fs';
import { basename, join } from 'node:path';
import type { Engine } from '../backends/types.ts';
import type { Operation } from '../progress.ts';
import { namesIn } from '../shared/errors.ts';
import { digest } from '../state/hash.ts';
import { makePrivateFolder, statePath } from '../state/home.ts';
import { withLock } from '../state/lock.ts';
import { readCached, writeStored } from '../state/store.ts';
import type { AgentDefinition } from './definition.ts';
import { installScript } from './install.ts';

// On a backend without images, an agent is installed once in the state folder, and sandboxes mount it read-only.
// Each install has a new folder, so that a refresh changes nothing under a running agent.

const LOCK = 'agent-installs';
const installs = (...parts: string[]): string => statePath('agents', ...parts);

function named(pointer: string): string | undefined {
  const folder = readCached<{ folder: string }>(pointer)?.folder;
  return folder && existsSync(installs(folder)) ? installs(folder) : undefined;
}

/** Gives the host folder that holds an agent, installing it if need be. Nothing for one with no install step. */
export async function ensureSharedInstall(
  engine: Engine,
  agent: AgentDefinition,
  { refresh, ...operation }: Operation & { refresh?: boolean },
): Promise<string | undefined> {
  const script = installScript(agent);
  if (!script) return undefined;
  const pointer = installs(`${digest([script, process.arch])}.json`);
  const current = (): string | undefined => (refresh ? undefined : named(pointer));
  const install = async (): Promise<string> => {
    const folder = mkdtempSync(join(makePrivateFolder(installs()), `${agent.name}-`));
    try {
      await (await import('./sandboxed-install.ts')).installInto(folder, engine, agent, script, operation);
    } catch (error) {
      rmSync(folder, { recursive: true, force: true });
      throw error;
    }
    writeStored(pointer, { folder: basename(folder) });
    return folder;
  };
  return current() ?? withLock(LOCK, async () => current() ?? install(), operation);
}

/** Deletes installs that were interrupted, or that a refresh replaced and no sandbox mounts. */
export function sweepSharedInstalls(
  mounted: () => string[],
  operation: Operation,
  drop: (path: string, remove: () => void) => unknown = (_path, remove) => remove(),
): Promise<void> {
  const sweep = async (): Promise<void> => {
    const paths = namesIn(installs()).map((name) => installs(name));
    const pointers = paths.filter((path) => path.endsWith('.json'));
    const kept = new Set([...pointers, ...pointers.map(named), ...mounted()]);
    for (const path of paths)
      if (!kept.has(path)) await drop(path, () => rmSync(path, { recursive: true, force: true }));
  };
  return withLock(LOCK, sweep, operation);
}
