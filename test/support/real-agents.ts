import { mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { checkout } from './machine.ts';
import type { World } from './world.ts';

export const KEYS = {
  ANTHROPIC_API_KEY: 'made-up-anthropic',
  OPENAI_API_KEY: 'made-up-openai',
  GEMINI_API_KEY: 'made-up-gemini',
};

/** Gives a world made-up keys for a scripted model server, and the agents that earlier runs installed. */
export function setUpRealAgents(world: World, url: string): void {
  Object.assign(world.env, KEYS, {
    ANTHROPIC_BASE_URL: url,
    OPENAI_BASE_URL: `${url}/v1`,
    GOOGLE_GEMINI_BASE_URL: url,
  });
  // An engine keeps its image between runs. This does the same for the installs that bubblewrap mounts.
  const installs = join(checkout, 'node_modules/.cache/agent-installs');
  mkdirSync(installs, { recursive: true });
  symlinkSync(installs, join(world.state, 'agents'));
}
