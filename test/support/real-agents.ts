import type { World } from './world.ts';

export const KEYS = {
  ANTHROPIC_API_KEY: 'made-up-anthropic',
  OPENAI_API_KEY: 'made-up-openai',
  GEMINI_API_KEY: 'made-up-gemini',
};

/** Gives a world made-up keys for a scripted model server. */
export function setUpRealAgents(world: World, url: string): void {
  Object.assign(world.env, KEYS, {
    ANTHROPIC_BASE_URL: url,
    OPENAI_BASE_URL: `${url}/v1`,
    GOOGLE_GEMINI_BASE_URL: url,
  });
}
