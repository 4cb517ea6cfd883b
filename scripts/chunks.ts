import { join } from 'node:path';
import type { ChunkingContext } from 'rolldown';

/** What is loaded together, with the modules that it nearly always imports later. */
const TIMED: Record<string, string[]> = {
  cli: ['cli/main.ts'],
  exec: ['cli/commands/exec.ts'],
  create: ['cli/commands/create.ts', 'sandbox/agents/settings-folders.ts'],
  ls: ['cli/commands/ls.ts'],
  rm: ['cli/commands/rm.ts'],
  run: ['cli/commands/run.ts'],
  diff: ['cli/commands/diff.ts', 'cli/commands/checkpoint.ts'],
  broker: ['sandbox/broker/main.ts'],
  keeper: ['sandbox/broker/keeper-main.ts'],
};

/**
 * Puts in one chunk the modules that the same timed commands need. Left alone, the bundler makes a chunk for each set
 * of dynamic imports, and `create` takes longer to load over a hundred of them than to do its work.
 */
export function chunkNames(lib: string): (id: string, context: ChunkingContext) => string | null {
  const needs = new Map<string, Set<string>>();
  return (id, context) => {
    for (const [name, files] of needs.size === 0 ? Object.entries(TIMED) : []) {
      const modules = new Set(files.map((file) => join(lib, file)));
      for (const one of modules) for (const next of context.getModuleInfo(one)?.importedIds ?? []) modules.add(next);
      needs.set(name, modules);
    }
    // An entry runs its program when it is loaded, so no other module may share its chunk.
    if (context.getModuleInfo(id)?.isEntry) return null;
    return [...needs].flatMap(([name, modules]) => (modules.has(id) ? name : [])).join('+') || null;
  };
}
