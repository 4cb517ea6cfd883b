import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { createBox, ensureNodeImage, oneEngine, useWorld } from '../../support/index.ts';

const json = JSON.stringify;

oneEngine(
  'an engine in a VM',
  (engine) => {
    const world = useWorld(engine, { runtimes: [] });
    let [first, second] = [];
    const volumeOf = async ({ branch }) => {
      const container = await world.ok('docker', ['ps', '--quiet', `--filter=name=^ai-${branch}-`]);
      return world.ok('docker', ['inspect', '--format={{range .Mounts}}{{.Name}}{{end}}', container]);
    };

    beforeAll(async () => {
      await ensureNodeImage(engine);
      // The real engine, which says that it has another kernel.
      const real = await world.ok('sh', ['-c', 'command -v docker'], { cwd: world.root });
      const script = `[ "$1" = info ] || exec ${real} "$@"\n${real} "$@" | sed 's/"KernelVersion":"/&linuxkit-/'`;
      world.write(join(world.root, 'vm/docker'), `#!/bin/sh\n${script}\n`, 0o755);
      world.env.PATH = `${world.root}/vm:${world.env.PATH}`;
      const postinstall = 'cat /proc/sys/kernel/random/uuid > node_modules/stamp';
      const repo = await world.repo({
        '.gitignore': 'node_modules\n',
        'package.json': json({ workspaces: ['lib'], scripts: { postinstall } }),
        'lib/package.json': json({ name: 'lib', version: '1.0.0' }),
        'lib/index.js': 'module.exports = 42',
      });
      await world.ok('npm', ['install', '--package-lock-only', '--offline', '--ignore-scripts', '--no-audit']);
      await world.ok('sh', ['-c', 'git add -A && git commit -qm Lock']);
      first = await createBox(world, repo, 'vm-one');
      second = await createBox(world, repo, 'vm-two');
    });

    test("keeps each sandbox's dependencies on a volume of its own, from one setup", async () => {
      const look = `cat node_modules/stamp; node -p 'require("lib")'; git status --short`;
      const seen = await first.sh(look);
      expect(seen).toMatch(/^[\w-]{36}\n42$/);
      await first.sh('git clean -fdxq || true; test ! -e node_modules/stamp; npm ci --offline --no-audit');
      expect(await first.sh(look)).toMatch(/\n42$/);
      expect(await second.sh(look)).toBe(seen);
      expect(readdirSync(join(second.worktree, 'node_modules'))).toEqual([]);
    });

    test('keeps the volume until the trash is emptied', async () => {
      const [volume, stamp] = [await volumeOf(second), await second.sh('cat node_modules/stamp')];
      await second.ai('rm');
      await world.ok('ai', ['sandbox', 'restore', second.branch]);
      expect(await second.sh('cat node_modules/stamp')).toBe(stamp);
      expect(await world.ok('docker', ['volume', 'ls', '--quiet'])).toContain(volume);
      await world.ok('ai', ['sandbox', 'rm', '--all', '--force']);
      await world.ok('ai', ['sandbox', 'prune', '--trash', '--yes']);
      expect(await world.ok('docker', ['volume', 'ls', '--quiet'])).not.toContain(volume);
    });
  },
  ['docker'],
);
