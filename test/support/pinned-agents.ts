import { THOROUGH } from './suites.ts';
import type { World } from './world.ts';

const AGENTS = {
  'claude-code': { npm: '@anthropic-ai/claude-code@2.1.358' },
  codex: { npm: '@openai/codex@0.177.4' },
  'gemini-cli': { npm: '@google/gemini-cli@0.72.0' },
  opencode: { npm: 'opencode-ai@1.19.5' },
};

/** A vendor's release must not fail an unrelated change. `test:thorough` names no version, as users do. */
export function pinAgents(world: World): void {
  if (!THOROUGH) world.configure({ agents: AGENTS });
}
