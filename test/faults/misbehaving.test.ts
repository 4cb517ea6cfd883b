import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { oneEngine, until, useWorld } from '../support/index.ts';
import { expectOthersWork, takeOver } from './misbehaving.ts';
import { Scene } from './scene.ts';

// What takes a time-out to show, or a Docker's limits, is in test/long.
oneEngine('a misbehaving sandbox', (engine) => {
  const scene = new Scene(useWorld(engine));
  const { world } = scene;
  let folder: string;
  let broker: number;
  beforeAll(async () => {
    await scene.open();
    [{ folder }] = await Promise.all([scene.create('bad'), scene.create('good')]);
    broker = scene.brokerPid();
  });

  test('endless output waits for a reader that has stopped', async () => {
    const endless = world.spawnAi(['sandbox', 'exec', 'bad', '--', 'yes']);
    await until(() => endless.stdout.readableLength > 0);
    await expectOthersWork(scene, broker);
    endless.kill('SIGKILL');
    await until(() => !scene.processesOf('bad').some(({ name }) => name === 'yes'));
  });

  test.each(['noise', 'malformed', 'hoards'])('a worker is replaced by one that sends: %s', async (mode) => {
    const end = await takeOver(scene, 'bad', folder, mode);
    await expectOthersWork(scene, broker);
    end();
    await until(async () => (await scene.run('exec', 'bad', '--', 'true')).exitCode === 0);
  });

  test.each([
    ['a tree that holds .git', `printf '100644 .git\\0%020d' 1 | git hash-object -w -t tree --literally --stdin`],
    ['a tree that is cut short', `printf '100644 a\\0abc' | git hash-object -w -t tree --literally --stdin`],
    ['a missing tree', `echo ${'1'.repeat(40)}`],
  ])('a commit of %s never reaches the host', async (_title, makeTree) => {
    const commit = `printf 'tree %s\\nauthor A <a@a> 1 +0000\\ncommitter A <a@a> 1 +0000\\n\\nx\\n' $(${makeTree})`;
    const tags = '$(git rev-parse --git-dir)/refs/tags';
    const oid = await scene.sh('bad', `${commit} | git hash-object -w -t commit --literally --stdin | tee ${tags}/bad`);
    expect(await scene.run('sync', 'bad')).toMatchObject({ exitCode: 1, stderr: expect.stringContaining('git fsck') });
    expect((await world.run('git', ['cat-file', '-e', oid])).exitCode).not.toBe(0);
    await scene.git('fsck', '--strict');
    await scene.sh('bad', `rm ${tags}/bad`);
  });

  test('escape codes in the names of files, repositories and branches are shown as text', async () => {
    await scene.sh(
      'bad',
      `e=$(printf '\\033]0;x\\007\\302\\233'); git init -q "r$e"; : > "f$e"; git branch "b$(printf '\\302\\233')"`,
    );
    const outputs = await Promise.all(
      [['ls'], ['ls', '--json'], ['rm', 'bad'], ['rm', 'bad', '-fn']].map((args) => scene.run(...args)),
    );
    for (const { output } of outputs) {
      expect(output).toMatch(/\\u\{?(00)?9b/);
      expect(output.replaceAll('\n', '')).not.toMatch(/\p{Cc}/u);
    }
  });

  test("rm and prune follow none of the sandbox's symlinks, and open none of its FIFOs", async () => {
    const precious = world.write(join(world.root, 'precious/file.4194303.tmp'), 'kept');
    const plant = `ln -s ${world.root}/precious link; mkfifo fifo; mkdir -p locked/in; chmod 0 locked`;
    await scene.sh('bad', `for place in . ~ /share/branch $(git rev-parse --git-dir); do (cd $place; ${plant}); done`);
    await scene.ok('rm', 'bad', '--force');
    await scene.ok('prune', '--trash', '--yes');
    expect([existsSync(folder), readFileSync(precious, 'utf8')]).toEqual([false, 'kept']);
    await expectOthersWork(scene, broker);
  });
});
