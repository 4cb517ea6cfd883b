import { existsSync, readFileSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { makeWorld, oneEngine, until } from '../support/index.ts';
import { isRoot } from '../support/machine.ts';
import { Scene } from './scene.ts';

oneEngine('a full disk', (engine) => {
  const world = makeWorld(engine);
  const scene = new Scene(world);
  const disk = world.mkdir(join(world.root, 'disk'));
  const filler = join(disk, 'filler');
  const fill = async () =>
    expect((await world.run('sh', ['-c', `cat /dev/zero >> ${filler}`])).stderr).toMatch(/No space/);
  afterAll(async () => {
    rmSync(filler, { force: true });
    await scene.run('rm', '--all', '--force');
    await world.endBroker();
    await world.run('umount', ['--lazy', disk, world.state], { cwd: '/' });
    await world.cleanup();
  });

  // Only root can mount.
  test.runIf(isRoot)(
    'stops sync and create with a clear error, loses nothing, and lets rm and prune free space',
    async () => {
      await world.ok('mount', ['-t', 'tmpfs', '-o', 'size=12m', 'tmpfs', disk]);
      await world.ok('mount', ['--bind', world.mkdir(join(disk, 'state')), world.state]);
      world.configure({});
      scene.repo = await world.repo({ 'a.txt': 'a\n' }, 'disk/repo');
      const [{ worktree, folder }] = await Promise.all([scene.create('x'), scene.create('big')]);
      await scene.sh('big', 'head -c 3000000 /dev/zero > big');
      const tip = await scene.sh('x', 'echo u > untracked; git commit-tree -p HEAD -m work HEAD^{tree} | tee ~/next');
      // A first sync that was still under way would free its temporary files after the disk is filled.
      await Promise.all([scene.ok('sync', 'x'), scene.ok('sync', 'big')]);
      await until(() => existsSync(join(world.state, 'reserve')));

      await fill();
      expect((await scene.run('create', 'y')).stderr).toMatch(/DISK_FULL.*prune/s);
      expect((await scene.json('ls')).map(({ branch }) => branch).sort()).toEqual(['big', 'x']);
      // Renaming a file takes no space, so the branch moves inside while the host has no room for its commit.
      renameSync(join(folder, 'home/next'), join(folder, 'git/refs/heads/x'));
      expect((await scene.run('sync', 'x')).output).toMatch(/disk is full/);
      expect(await scene.git('rev-parse', 'x')).not.toBe(tip);

      await fill();
      await scene.ok('rm', 'big', '--force');
      await scene.ok('prune', '--trash', '--yes');
      await scene.ok('sync', 'x');
      expect(await scene.git('rev-parse', 'x')).toBe(tip);
      expect(readFileSync(join(worktree, 'untracked'), 'utf8')).toBe('u\n');
      await scene.create('y');
      await scene.expectNoLeftovers();
    },
  );
});
