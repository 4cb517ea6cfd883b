import { expect, test } from 'vitest';
import { expectedBuildTools, gradle, poetry } from '../../lib/runtimes/build-tools.ts';
import { oneEngine, useWorld } from '../support/index.ts';

test('a build file asks for its tool, unless the project has a wrapper', () => {
  const asked = (files: Record<string, string>) =>
    [
      ...expectedBuildTools((name) => files[name]),
      ...[poetry, gradle].flatMap((tool) => tool.detect((name) => files[name]) ?? []),
    ].map(({ name }) => name);
  expect(asked({ 'pom.xml': '', 'poetry.lock': '', 'build.gradle': '', gradlew: '' })).toEqual(['maven', 'poetry']);
  expect(asked({ 'settings.gradle': '', '.tool-versions': 'pipx 1.7\n' })).toEqual(['pipx', 'gradle']);
});

oneEngine(
  "the host's build tools",
  (engine) => {
    const world = useWorld(engine);

    test('are compared with what the repository asks for', async () => {
      const tools = world.mkdir(`${world.home}/tools`);
      world.write(`${tools}/bun`, '#!/bin/sh\necho 1.1.9\n', 0o755);
      await world.repo({ '.tool-versions': 'bun 1.2\n' });
      const { exitCode, stderr } = await world.ai(['sandbox', 'create', 'x'], {
        env: { PATH: `${tools}:${world.env.PATH}` },
      });
      expect([exitCode, stderr]).toEqual([0, expect.stringContaining('Bun 1.2 is wanted, but the sandbox has 1.1.9')]);
    });
  },
  ['bubblewrap'],
);
