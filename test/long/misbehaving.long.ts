import { setTimeout as sleep } from 'node:timers/promises';
import { beforeAll, expect, test } from 'vitest';
import { expectOthersWork, takeOver } from '../faults/misbehaving.ts';
import { Scene } from '../faults/scene.ts';
import { oneEngine, until, useWorld } from '../support/index.ts';

oneEngine('a sandbox that never stops misbehaving', (engine) => {
  const scene = new Scene(useWorld(engine));
  let broker: number;
  beforeAll(async () => {
    await scene.open();
    await scene.create('good');
    broker = scene.brokerPid();
  });

  async function expectRemovable(branch: string) {
    await expectOthersWork(scene, broker);
    await scene.ok('rm', branch, '--force');
    expect(scene.processesOf(branch)).toEqual([]);
    await expectOthersWork(scene, broker);
    console.log(`${branch}: the broker's peak so far is ${scene.brokerMiB().peak} MiB`);
  }

  test.each(['silent', 'noise', 'reconnects', 'malformed', 'calls', 'hoards', 'endless', 'pads'])(
    '%s',
    async (mode) => {
      const { folder } = await scene.create(mode);
      await takeOver(scene, mode, folder, mode);
      await sleep(3000);
      await expectRemovable(mode);
    },
  );

  test('six that hoard together have their channels cut before the broker grows past its limit', async () => {
    const branches = ['h1', 'h2', 'h3', 'h4', 'h5', 'h6'];
    for (const branch of branches) await takeOver(scene, branch, (await scene.create(branch)).folder, 'hoards');
    await sleep(5000);
    await expectOthersWork(scene, broker);
    console.log(`six hoarding: the broker's peak is ${scene.brokerMiB().peak} MiB`);
    await scene.ok('rm', ...branches, '--force');
  });

  test('FIFOs where host git reads', async () => {
    await scene.create('fifos');
    const commit =
      'mkdir d; echo f > d/f; git add d; git update-ref refs/next $(git commit-tree -p HEAD -m work $(git write-tree))';
    await scene.sh(
      'fifos',
      `${commit}; rm .gitignore; mkfifo .gitignore .gitattributes .gitmodules d/.gitignore; git update-ref HEAD refs/next`,
    );
    await expectRemovable('fifos');
  });

  test('nothing is left', () => scene.expectNoLeftovers());
});

// Only where the engine enforces small limits. bubblewrap may have none.
oneEngine(
  'a sandbox at its limits',
  (engine) => {
    const scene = new Scene(useWorld(engine, { limits: { pids: 64, memory: '200m', cpus: 0.5 } }));
    beforeAll(async () => {
      await scene.open();
      await scene.create('good');
    });
    async function limited(branch: string) {
      await scene.create(branch);
      const name = (await scene.containers()).find((line) => line.startsWith(`ai-${branch}-`))?.split(' ')[0] as string;
      const limits = await scene.world.ok('docker', [
        'inspect',
        '--format={{.HostConfig.PidsLimit}} {{.HostConfig.Memory}}',
        name,
      ]);
      expect(limits).toBe(`64 ${200 * 1024 ** 2}`);
    }

    test('a memory hog is killed, and the sandbox goes on', async () => {
      await limited('hog');
      const hog = 'const held = []; while (held.length < 60) held.push(Buffer.alloc(1e7, 1))';
      expect((await scene.run('exec', 'hog', '--timeout=30', '--', 'node', '-e', hog)).exitCode).toBe(137);
      await scene.sh('hog', 'true');
      await expectOthersWork(scene, scene.brokerPid());
    });

    test('with every process taken, the others work and it can be removed', async () => {
      await limited('forks');
      const loop = `const { spawn } = require('child_process'); setInterval(() => { try { spawn('sleep', ['60'], { stdio: 'ignore' }).on('error', () => {}) } catch {} }, 5); setTimeout(process.exit, 60000)`;
      scene.world.spawnAi(['sandbox', 'exec', 'forks', '--timeout=60', '--', 'node', '-e', loop]);
      await until(() => scene.processesOf('forks').length > 25);
      await expectOthersWork(scene, scene.brokerPid());
      expect(scene.processesOf('forks').length).toBeLessThanOrEqual(64);
      await scene.ok('rm', 'forks', '--force');
      expect(scene.processesOf('forks')).toEqual([]);
    });
  },
  ['docker'],
);
