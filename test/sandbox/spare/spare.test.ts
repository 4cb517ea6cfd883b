import { existsSync, readdirSync, readFileSync, renameSync } from 'node:fs';
import { basename, join } from 'node:path';
import { expect, test } from 'vitest';
import { createBox, eachEngine, oneEngine, until, useWorld, type World } from '../../support/index.ts';

function folders(world: World) {
  const parent = join(world.state, 'spares');
  return existsSync(parent) ? readdirSync(parent).map((name) => join(parent, name)) : [];
}

/** Waits for a spare, and gives its id. */
async function ready(world: World) {
  // One that is being discarded is named after its instance.
  const isReady = (folder: string) => !basename(folder).startsWith('ai-') && existsSync(join(folder, 'ready'));
  return (await until(() => folders(world).find(isReady), { timeoutMs: 90_000 })).slice(-8);
}

/** What `prune` would remove that no record knows of. */
async function strays(world: World) {
  const { pruned } = JSON.parse(await world.ok('ai', ['sandbox', 'prune', '--dry-run', '--json']));
  return pruned.filter(({ kind }) => kind === 'instance' || kind === 'spare');
}

eachEngine('a spare', (engine) => {
  const world = useWorld(engine, { spare: true });

  test('becomes the next sandbox, with nothing of the last, and goes with the last sandbox', async () => {
    const repo = await world.repo();
    const a = await createBox(world, repo, 'a');
    await a.sh('for folder in ~ /workspace /share/branch /tmp; do echo a >$folder/mark; done');
    const id = await ready(world);
    expect(await world.ok('ai', ['sandbox', 'doctor'])).toContain(`ai-${id} waits for ${repo}`);

    const b = await createBox(world, repo, 'b');
    expect(await b.sh('uname -n; echo $AGENT_INFRA_BRANCH; git branch --show-current; cat README.md')).toBe(
      `sandbox-${id}\nb\nb\nhello`,
    );
    expect(await b.sh('find ~ /workspace /share /tmp -name mark; git status --short')).toBe('');
    expect((await b.exec(['sh', '-c', 'echo x >.git'])).stderr).toContain('Read-only');
    await b.sh('git commit -qm inside --allow-empty');
    await b.ai('sync');
    expect(await b.host('git log -1 --format=%s')).toBe('inside');

    expect(await ready(world)).not.toBe(id);
    await b.ai('stop');
    expect(await b.sh('uname -n')).toBe('sandbox-b');
    await world.ok('ai', ['sandbox', 'rm', '--all', '--force']);
    expect(folders(world)).toEqual([]);
    expect(await strays(world)).toEqual([]);
  });
});

oneEngine('after creates that overlapped', (engine) => {
  const world = useWorld(engine, { spare: true });

  test('as many spares wait, and each serves one sandbox', async () => {
    const repo = await world.repo();
    // Each create waits in its setup until all three of its round have come that far, so no spare starts meanwhile.
    const wait =
      'touch /share/common/$AGENT_INFRA_BRANCH; until [ $(($(ls /share/common | wc -l) % 3)) = 0 ]; do sleep 0.1; done';
    world.configure({ workspace: { after_setup: [wait] } });
    const create = (...branches: string[]) => Promise.all(branches.map((branch) => createBox(world, repo, branch)));
    const waiting = () => folders(world).filter((folder) => existsSync(join(folder, 'ready')));
    await create('a', 'b', 'c');
    await until(() => waiting().length === 3, { timeoutMs: 90_000 });
    expect(await world.ok('ai', ['sandbox', 'doctor'])).toContain(`3 wait for ${repo}`);
    const expected = waiting().map((folder) => `sandbox-${folder.slice(-8)}`);

    const hosts = await Promise.all((await create('d', 'e', 'f')).map((box) => box.sh('uname -n')));
    expect(hosts.sort()).toEqual(expected.sort());
    await world.ok('ai', ['sandbox', 'rm', '--all', '--force']);
    expect(folders(world)).toEqual([]);
  });
});

oneEngine('a spare that will not do', (engine) => {
  const world = useWorld(engine, { spare: true });

  test('is replaced, and the sandbox is whole', async () => {
    const repo = await world.repo();
    const hostOf = async (branch: string, ...flags: string[]) =>
      (await createBox(world, repo, branch, ...flags)).sh('git rev-parse -q --verify HEAD >/dev/null; uname -n');
    await hostOf('a');

    // The plan has gained a mount.
    await ready(world);
    world.write(join(repo, '.agents/workspace/note'), 'task\n');
    expect(await hostOf('b')).toBe('sandbox-b');

    // A folder that it has mounted was replaced.
    await ready(world);
    await world.ok('sh', ['-c', 'mv .agents/workspace .agents/old; mkdir .agents/workspace']);
    expect(await hostOf('c')).toBe('sandbox-c');

    // Its broker was killed.
    await ready(world);
    await world.endBroker();
    expect(await hostOf('d')).toBe('sandbox-d');

    await ready(world);
    await world.ok('ai', ['sandbox', 'prune']);
    expect(await strays(world)).toEqual([]);
    world.configure({ spare: false });
    await hostOf('e');
    expect(await world.ok('ai', ['sandbox', 'doctor'])).toContain('turned off');
  });
});

oneEngine('a spare of the backend that `auto` chose', (engine) => {
  const world = useWorld(engine, { spare: true, backend: 'auto' });

  test("serves a merge's check", async () => {
    const a = await createBox(world, await world.repo(), 'a');
    await a.sh('echo x >x; git add x; git commit -qm X');
    const id = await ready(world);
    expect(await a.ai('merge', '--check', `uname -n | grep sandbox-${id}`)).toMatchObject({ exitCode: 0 });
  });
});

oneEngine(
  'a spare that shows a toolchain',
  (engine) => {
    const world = useWorld(engine, { spare: true });

    test('is replaced once a file that it hides has been saved anew', async () => {
      const root = join(world.root, 'go');
      const npmrc = world.write(join(root, 'lib/node_modules/npm/npmrc'), 'old password');
      world.write(join(root, 'bin/go'), '#!/bin/sh\n', 0o755);
      world.mkdir(join(root, 'pkg/tool'));
      world.env.PATH = `${root}/bin:${world.env.PATH}`;
      const repo = await world.repo();
      await createBox(world, repo, 'a');
      await ready(world);
      renameSync(world.write(`${npmrc}.new`, 'new password'), npmrc);
      expect(await (await createBox(world, repo, 'b')).sh(`cat ${npmrc}`)).toBe('');
    });
  },
  ['bubblewrap'],
);

oneEngine(
  'a spare of an image that has changed',
  (engine) => {
    const world = useWorld(engine);

    test('is replaced', async () => {
      const repo = await world.repo();
      const { worktree } = await createBox(world, repo, 'first');
      const { image } = JSON.parse(readFileSync(join(worktree, '../record.json'), 'utf8'));
      const base = `localhost/spare-${process.pid}`;
      const build = (mark: string) =>
        world.ok('docker', ['build', '--tag', base, '-'], { input: `FROM ${image}\nENV MARK=${mark}\n` });
      world.configure({ spare: true, image: { base, layer: false } });
      await build('old');
      await createBox(world, repo, 'a');
      await ready(world);
      await build('new');
      const b = await createBox(world, repo, 'b');
      expect(await b.sh('echo $MARK; uname -n')).toBe('new\nsandbox-b');
    });
  },
  ['docker'],
);
