import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { eachEngine, makeWorld, oneEngine, until, useWorld } from '../support/index.ts';
import { editRecord, names, Scene } from './scene.ts';

const found = (items) => items.map(({ kind, name }) => `${kind} ${name.split('/').pop()}`);
const LONG_AGO = { removed: { at: '2020-01-01T00:00:00Z' } };

oneEngine('prune', (engine) => {
  const scene = new Scene(useWorld(engine));
  const { world } = scene;
  const trash = () => names(join(world.state, 'trash')).map((name) => join(world.state, 'trash', name));
  beforeAll(() => scene.open());

  test('clears leftovers, keeps work, and a dry run says the same and changes nothing', async () => {
    await Promise.all([scene.create('live'), scene.create('old'), scene.create('new')]);
    await scene.sh('live', 'echo live > work.1.tmp; echo shared > /share/common/note');
    await scene.sh('old', 'git switch -qc side && git commit -q --allow-empty -m side');
    await scene.ok('rm', 'old', 'new', '--force');
    const dead = 4_194_303;
    world.write(join(world.state, `broker.json.${dead}.tmp`), 'half');
    world.write(join(world.state, `broker.json.${process.pid}.tmp`), 'being written');
    world.write(join(world.state, 'cache/build-abcdef/Dockerfile'), '');
    world.mkdir(join(world.state, `locks/killed/${dead}-1.0-0`));
    world.mkdir(join(world.state, 'sandboxes/empty'));
    const unknown = world.write(join(world.state, 'sandboxes/unknown/workspace/work'), 'work');
    await scene.git('worktree', 'add', '--quiet', join(world.root, 'agent-infra-mine'));
    rmSync(join(world.root, 'agent-infra-mine'), { recursive: true });
    // The broker has tidied up once by then, and leaves the expired sandbox to `prune`.
    await until(() => existsSync(join(world.state, 'reserve')));
    editRecord(trash().find((folder) => folder.includes('-old-')) as string, LONG_AGO);

    const dry = await scene.json('prune', '--dry-run');
    expect(found(dry.pruned)).toEqual([
      'lock killed',
      'folder empty',
      'trash old',
      'temporary build-abcdef',
      `temporary broker.json.${dead}.tmp`,
    ]);
    expect(dry.pruned[2].bytes).toBeGreaterThan(10_000);
    expect(await scene.json('prune')).toEqual(dry);
    expect(await scene.ok('prune')).toMatch(/Nothing to prune.*lost its record.*Kept new/s);
    expect(readFileSync(unknown, 'utf8')).toBe('work');
    expect(await scene.sh('live', 'cat work.1.tmp')).toBe('live');
    expect(await scene.git('worktree', 'list')).toContain('agent-infra-mine');
    expect(await scene.git('for-each-ref', '--format=%(subject)', 'refs/sandbox/old-*/**')).toBe('side');
    rmSync(join(world.state, 'sandboxes/unknown'), { recursive: true });
    await scene.git('worktree', 'prune');
  });

  test('empties the trash only when confirmed, and never a share folder', async () => {
    await scene.ok('rm', 'live', '--force');
    expect(await scene.run('prune', '--trash')).toMatchObject({
      exitCode: 1,
      stderr: expect.stringMatching(/live, new.*--yes/s),
    });
    expect(trash()).toHaveLength(2);
    const { kept } = await scene.json('prune', '--trash', '--yes');
    expect(trash()).toEqual([]);
    expect(readFileSync(join(kept[0].name, 'note'), 'utf8')).toBe('shared\n');
  });

  test('the broker deletes expired trash by itself', async () => {
    await scene.create('expired');
    await scene.ok('rm', 'expired');
    await world.endBroker();
    editRecord(trash()[0] as string, LONG_AGO);
    await scene.create('next');
    await until(() => trash().length === 0);
  });
});

eachEngine(
  'prune after a sandbox folder is deleted by hand',
  (engine) => {
    const scene = new Scene(useWorld(engine));

    test("removes its instance and registration, keeps what was staged, and spares another state folder's", async ({
      onTestFinished,
    }) => {
      const other = new Scene(makeWorld(engine));
      onTestFinished(() => other.world.cleanup());
      await Promise.all([scene.open(), other.open()]);
      const [{ folder, worktree }] = await Promise.all([scene.create('x'), other.create('x')]);
      // The first sync writes in the folder that is about to be deleted.
      await scene.ok('sync', 'x');
      writeFileSync(join(worktree, 'a.txt'), 'staged\n');
      await scene.world.git(worktree, 'add', 'a.txt');
      await scene.world.endBroker();
      rmSync(folder, { recursive: true });

      expect((await scene.run('create', 'x')).stderr).toContain('ai sandbox prune');
      const { pruned } = await scene.json('prune');
      expect(pruned.map(({ kind }) => kind)).toEqual(
        expect.arrayContaining(['instance', 'worktree-registration', 'git-settings']),
      );
      expect(scene.processesInside()).toEqual([]);
      expect(await scene.containers()).toEqual([]);
      const pin = await scene.git('for-each-ref', '--format=%(refname)', 'refs/sandbox/agent-infra-*/**');
      expect(await scene.git('show', `${pin}:a.txt`)).toBe('staged');
      expect(await other.info('x')).toMatchObject({ state: 'running' });
    });
  },
  ['docker', 'bubblewrap'],
);
