import { join } from 'node:path';
import { makeSshKey, setGlobal } from '../test/sandbox/signing/keys.ts';
import { shareAgentInstalls } from '../test/support/agent-installs.ts';
import type { World } from '../test/support/world.ts';

const SKILLS = 10;

/** Gives the world what a user has: an agent with a key, settings and skills, and commits that are signed. */
export async function equipUser(world: World): Promise<void> {
  world.configure({ tools: ['claude-code'] });
  shareAgentInstalls(world);
  world.env.ANTHROPIC_API_KEY = 'made-up';
  const settings = join(world.home, '.claude');
  world.write(join(settings, 'settings.json'), '{"model":"opus"}\n');
  world.write(join(settings, 'CLAUDE.md'), 'Keep changes small.\n'.repeat(100));
  for (let n = 0; n < SKILLS; n++) {
    world.write(join(settings, `skills/${n}/SKILL.md`), `---\nname: skill-${n}\n---\n${'Do one step.\n'.repeat(200)}`);
  }
  const { path } = await makeSshKey(world, 'signing');
  await setGlobal(world, { 'gpg.format': 'ssh', 'user.signingKey': path, 'commit.gpgSign': 'true' });
}
