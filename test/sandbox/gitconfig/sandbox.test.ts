import { join } from 'node:path';
import { expect, test } from 'vitest';
import { oneEngine, useWorld } from '../../support/index.ts';

oneEngine('git settings', (engine) => {
  const world = useWorld(engine);

  test("a commit inside has the host's identity, ignore file and hooks, and none of its secrets", async () => {
    const repo = await world.repo(undefined, 'home/corp/app');
    world.write(join(repo, '.githooks/commit-msg'), '#!/bin/sh\necho "in $PWD" >> "$1"\n', 0o755);
    await world.git(repo, 'add', '.');
    await world.git(repo, 'commit', '-m', 'Hook');
    await world.git(repo, 'config', 'core.hooksPath', '.githooks');
    await world.git(repo, 'config', '--global', 'includeIf.gitdir:~/corp/.path', 'corp.inc');
    world.write(join(world.home, '.config/git/ignore'), '*.swp\n');
    world.write(
      join(world.home, 'corp.inc'),
      '[user]\nemail = ada@corp.example\n[http]\nextraHeader = made-up\n[core]\npager = made-up\n',
    );
    await world.ok('ai', ['sandbox', 'create', 'work']);

    const script = 'touch a a.swp; git add .; git commit -qm Work; git config --list';
    expect(await world.ok('ai', ['sandbox', 'exec', 'work', '--', 'sh', '-ec', script])).not.toContain('made-up');
    const commit = await world.git(repo, 'show', '--format=%ce %s', '--name-only', 'work');
    expect(commit).toBe('ada@corp.example Work in /workspace\n\na');
    expect(await world.git(repo, 'config', 'core.hooksPath')).toBe('.githooks');
  });
});
