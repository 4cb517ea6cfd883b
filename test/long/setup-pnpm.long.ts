import { join } from 'node:path';
import { expect, test } from 'vitest';
import { createBox, oneEngine, useWorld } from '../support/index.ts';

const json = JSON.stringify;

oneEngine('the setup of a pnpm monorepo, from the real registry', (engine) => {
  const world = useWorld(engine);

  test('is detected, cached with its links, and can be added to', async () => {
    const prefix = join(world.home, 'pnpm');
    await world.ok('npm', ['install', '--global', '--prefix', prefix, 'pnpm@10']);
    world.env.PATH = `${prefix}/bin:${world.env.PATH}`;
    const repo = await world.repo({
      '.gitignore': 'node_modules\n',
      'package.json': '{}',
      'pnpm-workspace.yaml': 'packages: ["packages/*"]\n',
      'packages/lib/package.json': json({ name: 'lib', dependencies: { ms: '2.1.3' } }),
      'packages/lib/index.js': 'module.exports = require("ms")',
      'packages/app/package.json': json({ name: 'app', dependencies: { lib: 'workspace:*', semver: '7.6.3' } }),
    });
    await world.ok('sh', ['-c', 'pnpm install --lockfile-only && git add -A && git commit -qm Lock']);
    await createBox(world, repo, 'first');
    await world.git(repo, 'mv', '.gitignore', 'packages/.gitignore');
    await world.ok('sh', ['-c', 'echo node_modules > .gitignore && git add -A && git commit -qm Later']);

    expect(await world.ok('ai', ['sandbox', 'create', 'second'])).toContain('setup cached');
    const box = await createBox(world, repo, 'second');
    const use = `cd packages/app; node -p 'require("lib")("1s")'; pnpm exec semver 1.2.3; git status --short`;
    expect(await box.sh(use)).toBe('1000\n1.2.3');
    await box.sh('cd packages/app; pnpm add is-number@7.0.0; node -e \'require("is-number")\'');
    expect(await box.sh('git ls-files --others --exclude-standard')).toBe('');
  });
});
