import { homedir, userInfo } from 'node:os';
import { expect, onTestFinished, test } from 'vitest';
import { knownAgents } from '../../lib/sandbox/agents/resolve.ts';
import { loadConfig } from '../../lib/sandbox/config/load.ts';
import { eachEngine, ensureNodeImage, makeWorld, useWorld } from './index.ts';

test('code under test sees neither the real home nor the real environment', () => {
  expect(homedir()).not.toBe(userInfo().homedir);
  expect(process.env).not.toHaveProperty('PWD');
});

test("a world allows no agent its vendor's hosts, whatever else a suite sets", async () => {
  const world = makeWorld(undefined, { agents: { codex: { npm: 'other' } } });
  onTestFinished(() => world.cleanup());
  world.enter();
  const agents = knownAgents(await loadConfig({ repoRoot: undefined, commonDir: world.root }));
  expect(agents.map(({ hosts }) => hosts)).toEqual([[], [], [], []]);
});

eachEngine('a world', (engine) => {
  const world = useWorld(engine);

  test('has a repository and a terminal, as its user', async () => {
    await world.repo();
    const terminal = await world.terminal();
    await terminal.type('echo "$(id -u): $(git log --format=%s)"');
    expect(await terminal.waitFor('First commit')).toContain(`${engine.user?.uid ?? userInfo().uid}: First commit`);
  });

  if (engine.backend === 'bubblewrap') return;
  test('runs the base image, which has Node 22 and no git', async () => {
    const script = 'node -v; npm prefix -g; id -u node; command -v git || echo no git';
    const args = ['run', '--rm', '--init', '--network=none', await ensureNodeImage(engine), 'sh', '-c', script];
    expect(await world.ok(engine.backend, args)).toMatch(/^v22\..*\n\/usr\/local\n1000\nno git$/);
  });
});
