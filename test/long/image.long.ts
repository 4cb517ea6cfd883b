import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Scene } from '../faults/scene.ts';
import { oneEngine, useWorld } from '../support/index.ts';

oneEngine(
  'an image',
  (engine) => {
    const scene = new Scene(useWorld(engine));
    const { world } = scene;
    const imageOf = (folder: string): string => JSON.parse(readFileSync(join(folder, 'record.json'), 'utf8')).image;
    const exists = async (id: string) => (await world.run('docker', ['image', 'inspect', id])).exitCode === 0;

    test('is built again after it is deleted by hand, and pruned once no sandbox or trash needs it', async () => {
      await scene.open();
      const shared = imageOf((await scene.create('keeps-the-shared-image')).folder);
      // An image of this test's own, which is quick to build.
      const dockerfile = world.write(
        join(world.root, 'image/Dockerfile'),
        `FROM ${shared}\nLABEL world=${world.root}\n`,
      );
      world.configure({ image: { dockerfile } });
      const { folder } = await scene.create('x');
      await scene.sh('x', 'echo work > ~/note');
      await world.ok('docker', [
        'rm',
        '--force',
        (await scene.containers()).join(' ').match(/ai-x-\w+/)?.[0] as string,
      ]);
      await world.ok('docker', ['rmi', '--force', imageOf(folder)]);
      expect(await exists(imageOf(folder))).toBe(false);
      expect(await scene.sh('x', 'cat ~/note')).toBe('work');

      const own = imageOf(folder);
      await scene.ok('rm', 'x');
      await scene.ok('prune');
      expect(await exists(own)).toBe(true);
      console.log(await scene.ok('prune', '--trash', '--yes'));
      expect([await exists(own), await exists(shared)]).toEqual([false, true]);
    });
  },
  ['docker'],
);
