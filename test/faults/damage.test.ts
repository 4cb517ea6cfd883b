import {
  cpSync,
  existsSync,
  readdirSync,
  readFileSync,
  rmSync,
  symlinkSync,
  truncateSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { checkout, endProcess, isAlive, oneEngine, until, useWorld } from '../support/index.ts';
import { editRecord, RECORDS, Scene } from './scene.ts';

oneEngine('damage', (engine) => {
  const scene = new Scene(useWorld(engine));
  const { world } = scene;
  let box: { folder: string; worktree: string };
  const WORK = 'git log -1 --format=%s; git status --porcelain';
  const expectWork = async () => expect(await scene.sh('x', WORK)).toBe('work\nA  staged\n?? untracked');
  async function reboot() {
    await world.endBroker();
    await Promise.all(scene.processesInside().map(({ pid }) => endProcess(pid)));
  }
  beforeAll(async () => {
    await scene.open();
    box = await scene.create('x');
    await scene.sh('x', 'git commit -q --allow-empty -m work; echo s > staged; git add staged; echo u > untracked');
  });

  test('a command runs on, byte for byte, while the broker is killed and then replaced by another version', async () => {
    const other = join(world.root, 'upgrade');
    for (const part of ['bin', 'dist', 'templates', 'package.json'])
      cpSync(join(checkout, part), join(other, part), { recursive: true });
    world.write(join(other, 'dist/build.json'), JSON.stringify({ version: '9.0.0', id: 'newer' }));
    const cats = ['ai', join(other, 'bin/ai.js')].map((ai) => ({
      ai,
      echoed: '',
      sent: '',
      child: undefined as ReturnType<typeof world.spawn> | undefined,
    }));
    async function converse(cat: (typeof cats)[number], line: string) {
      cat.child ??= world.spawn(cat.ai, ['sandbox', 'exec', 'x', '--', 'cat']);
      if (!cat.sent)
        cat.child.stdout.on('data', (chunk) => {
          cat.echoed += chunk;
        });
      cat.sent += line;
      cat.child.stdin.write(line);
      await until(() => cat.echoed === cat.sent);
    }
    const [old, upgraded] = cats as [(typeof cats)[number], (typeof cats)[number]];
    await converse(old, 'one');
    await endProcess(scene.brokerPid());
    await converse(old, 'two');
    const before = scene.brokerPid();
    await converse(upgraded, 'three');
    await converse(old, 'four');
    const after = scene.brokerPid();
    expect(isAlive(before)).toBe(false);
    for (const cat of cats) await converse(cat, 'five');
    expect(scene.brokerPid()).toBe(after);

    // Upgraded in place, it makes way with no command to ask it.
    world.write(join(other, 'dist/build.json'), JSON.stringify({ version: '9.0.1', id: 'newest' }));
    await until(() => !isAlive(after));
    for (const cat of cats) await converse(cat, 'six');
    for (const { child } of cats) child?.stdin.end();
    await until(() => cats.every(({ child }) => child?.exitCode === 0));
  });

  test('a power cut that empties every state file but the flushed record loses nothing', async () => {
    await reboot();
    const files = readdirSync(world.state, { recursive: true, encoding: 'utf8' });
    const unflushed = files.filter(
      (name) => name.endsWith('.json') && !/\/(workspace|home|git)\/|record\.copy/.test(name),
    );
    expect(unflushed.length).toBeGreaterThan(3);
    for (const name of unflushed) truncateSync(join(world.state, name));
    writeFileSync(join(box.folder, 'git/index.lock'), '');
    expect(await scene.info('x')).toMatchObject({ state: 'stopped', changed: 2 });
    await expectWork();
  });

  test('a power cut that undoes the end of `create` does not get the sandbox rolled back', async () => {
    await reboot();
    editRecord(box.folder, { state: 'creating' });
    rmSync(join(box.folder, 'sync.json'));
    expect((await scene.json('prune')).kept).toMatchObject([{ name: 'x' }]);
    await scene.create('x');
    await expectWork();
  });

  test('with both records truncated, commands say what to do and touch nothing', async () => {
    const record = readFileSync(join(box.folder, 'record.json'));
    for (const name of RECORDS) truncateSync(join(box.folder, name), 100);
    for (const args of [['ls'], ['prune'], ['create', 'x'], ['rm', 'x', '--force']])
      expect((await scene.run(...args)).output).toMatch(
        /records of the sandbox in .* are damaged.*Copy what you need/s,
      );
    expect(scene.processesInside()).not.toEqual([]);
    writeFileSync(join(box.folder, 'record.json'), record);
    await expectWork();
  });

  test('a worktree that is deleted by hand is checked out again', async () => {
    await world.ok('rm', ['-rf', box.worktree]);
    await until(async () => (await scene.info('x')).state === 'stopped');
    expect(await scene.sh('x', 'cat a.txt; git log -1 --format=%s; git show :staged')).toBe('a\nwork\ns');
  });

  test('the broker exits when no sandbox runs, and nothing is left', () => scene.expectNoLeftovers());
});

oneEngine(
  'an engine that loses things',
  (engine) => {
    const scene = new Scene(useWorld(engine));
    const { world } = scene;
    // The world reaches the daemon through a link, and takes it down by deleting that.
    const link = join(world.root, 'docker.sock');
    const connect = () => symlinkSync((engine.env.DOCKER_HOST as string).replace('unix://', ''), link);
    let worktree: string;
    beforeAll(async () => {
      connect();
      world.env.DOCKER_HOST = `unix://${link}`;
      await scene.open();
      ({ worktree } = await scene.create('x'));
      await scene.sh('x', 'echo home > ~/note');
    });

    test('a container that is deleted by hand is made again', async () => {
      const [name = ''] = (await scene.containers()).join().split(' ');
      await world.ok('docker', ['rm', '--force', name]);
      expect(await scene.info('x')).toMatchObject({ state: 'stopped' });
      expect(await scene.sh('x', 'cat ~/note')).toBe('home');
    });

    test('while it is down, `ls` says so, `rm` says what to do, and --force leaves the container to `prune`', async () => {
      await scene.ok('stop', 'x');
      rmSync(link);
      expect(await scene.ok('ls')).toMatch(/engine-down.*docker does not answer.*Start /s);
      expect(await scene.run('rm', 'x')).toMatchObject({
        exitCode: 1,
        stderr: expect.stringMatching(/ENGINE_DOWN.*Start .*--force/s),
      });
      expect(await scene.info('x')).toMatchObject({ state: 'engine-down' });
      expect(await scene.run('rm', 'x', '--force')).toMatchObject({
        exitCode: 0,
        stderr: expect.stringContaining('prune'),
      });
      expect(existsSync(worktree)).toBe(false);
      expect(await scene.run('prune')).toMatchObject({ exitCode: 1, stderr: expect.stringContaining('ENGINE_DOWN') });
      connect();
      expect((await scene.json('prune')).pruned).toMatchObject([{ kind: 'instance' }]);
      expect(await scene.containers()).toEqual([]);
    });
  },
  ['docker'],
);
