import { mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { checkout } from './machine.ts';
import type { World } from './world.ts';

/**
 * An engine keeps its images between files and runs. This does the same for the real agents that bubblewrap mounts.
 * The world must then not `prune` or `rebuild --refresh`, which would delete another's unfinished install.
 */
export function shareAgentInstalls(world: World): void {
  const installs = join(checkout, 'node_modules/.cache/agent-installs');
  mkdirSync(installs, { recursive: true });
  symlinkSync(installs, join(world.state, 'agents'));
}
