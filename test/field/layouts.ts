import { existsSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { createBox, until, type World } from '../support/index.ts';
import { commit, expectRoundTrip, failure, listed, sh } from './helpers.ts';

/** What only a recent git can make. */
export function newFormats(world: World) {
  test('reftable and SHA-256, with relative worktree paths asked for', async () => {
    const repo = join(world.root, 'formats');
    await world.git(world.root, 'init', '-q', '--ref-format=reftable', '--object-format=sha256', repo);
    await sh(world, repo, `${commit('first')}; git config worktree.useRelativePaths true`);
    const config = readFileSync(join(repo, '.git/config'), 'utf8');
    const box = await createBox(world, repo, 'work');
    await expectRoundTrip(box);
    await sh(world, repo, commit('later'));
    await until(async () => (await box.sh('git log -1 --format=%s main')) === 'later');
    expect(await failure(world, repo, 'create', 'main')).toMatchObject({ code: 'BRANCH_BUSY' });

    await world.git(repo, 'branch', '-m', 'work', 'renamed');
    await until(async () => String(await listed(world, repo)) === 'renamed synced');
    await world.ok('ai', ['sandbox', 'rm', 'renamed'], { cwd: repo });
    await world.git(repo, 'fsck', '--strict');
    expect(readFileSync(join(repo, '.git/config'), 'utf8')).toBe(config);
  });
}

export function layouts(world: World) {
  test('a bare repository, from its folder and from a worktree of it', async () => {
    const origin = await world.repo(undefined, 'origin');
    const app = join(world.root, 'app');
    await sh(world, world.root, `git clone -q --bare ${origin} app/.git; git -C app worktree add -q -b mine mine`);
    const box = await createBox(world, app, 'main');
    await expectRoundTrip(box);
    await world.git(app, 'branch', '-m', 'main', 'trunk');
    await until(async () => String(await listed(world, join(app, 'mine'))) === 'trunk synced');
    await world.ok('ai', ['sandbox', 'rm', 'trunk'], { cwd: join(app, '.git') });
    expect(await world.ok('ai', ['sandbox', 'restore', 'trunk'], { cwd: app })).toContain('trunk is restored');
    await world.ok('ai', ['sandbox', 'rm', 'trunk'], { cwd: app });
  });

  test('a separate git directory and odd paths, from wherever it is run', async () => {
    const repo = await world.repo({ 'src/a': 'a' }, `My App: a,b "é" [x]* $HOME's `);
    const gitDir = join(world.root, 'git: a,b [x]');
    await world.git(repo, 'init', '-q', '--separate-git-dir', gitDir);
    world.mkdir(join(repo, '.agents/workspace'));
    const [link, other] = [join(world.root, 'link'), join(world.root, 'other')];
    symlinkSync(repo, link);
    await world.git(repo, 'worktree', 'add', '-q', other);
    const box = await createBox(world, join(link, 'src'), 'work');
    await expectRoundTrip(box);
    expect(await box.host('git config core.fsmonitor')).toBe('false');
    for (const cwd of [other, gitDir, join(box.worktree, 'src')]) {
      expect(await world.ok('ai', ['sandbox', 'path', 'work'], { cwd })).toBe(box.worktree);
    }
    expect((await failure(world, other, 'create', 'main')).message).toBe(`main is checked out in ${repo}.`);
    expect(await (await createBox(world, other, 'second')).info()).toMatchObject({ repository: repo });

    const broken = await world.repo(undefined, 'line\nbreak');
    expect(await failure(world, broken, 'create', 'x')).toMatchObject({ code: 'UNSUPPORTED_PATH' });
  });

  test('a repository that is a submodule of another, and one of the same name, have their own sandboxes', async () => {
    const [web, parent] = [await world.repo({ web: 'web' }, 'a/web'), await world.repo(undefined, 'b')];
    await sh(world, parent, `git -c protocol.file.allow=always submodule -q add ${web} web; git commit -qm web`);
    const [inner, outer] = await Promise.all([createBox(world, join(parent, 'web'), 'x'), createBox(world, web, 'x')]);
    await expectRoundTrip(inner);
    expect(await outer.sh('ls')).toBe('web');
    expect(await listed(world, parent)).toEqual([]);
    expect(await sh(world, parent, 'git status --porcelain; ls web')).toBe('web');
    await inner.ai('rm');
  });

  test('a shallow clone, whose boundary moves', async () => {
    const origin = await world.repo(undefined, 'deep');
    await sh(
      world,
      origin,
      `${commit('two')}; git switch -qc topic; ${commit('t1')}; ${commit('t2')}; git switch -q main`,
    );
    const repo = join(world.root, 'shallow');
    await world.git(world.root, 'clone', '-q', '--depth=1', `file://${origin}`, repo);
    const box = await createBox(world, repo, 'work');
    await expectRoundTrip(box);
    await world.git(repo, 'fetch', '-q', '--depth=1', 'origin', 'topic:refs/remotes/origin/topic');
    await until(async () => (await box.sh('git log --format=%s origin/topic')) === 't2');
    expect(await (await createBox(world, repo, 'topic')).sh('git log --format=%s')).toBe('t2');
    await world.git(repo, 'fetch', '-q', '--unshallow');
    await until(async () => (await box.sh('git log --format=%s main')) === 'two\nFirst commit');
    await world.ok('ai', ['sandbox', 'rm', '--all'], { cwd: repo });
  });

  test('a sparse checkout stays sparse, through a merge and a restore', async () => {
    const repo = await world.repo({ 'in/a': 'a', 'out/b': 'b' }, 'sparse');
    await world.git(repo, 'sparse-checkout', 'set', '--sparse-index', 'in');
    const box = await createBox(world, repo, 'work');
    await expectRoundTrip(box);
    await sh(world, repo, 'mkdir out; echo c > out/c; git add --sparse out/c; git commit -qm c');
    await until(() => box.sh('git merge -q --no-edit main; git ls-files out/c'));
    expect(await box.ai('rm')).toMatchObject({ exitCode: 0 });
    expect(await box.ai('restore')).toMatchObject({ exitCode: 0 });
    const look = 'git status --porcelain; git ls-files out';
    expect([await box.sh(look), await box.host(look)]).toEqual(['out/b\nout/c', 'out/b\nout/c']);
    expect(existsSync(join(box.worktree, 'out'))).toBe(false);
  });
}

/** Needs a world of its own, since it moves the state folder. */
export function stateFolder(world: World) {
  test('a long, odd state folder, behind a symlink and inside the repository', async () => {
    const repo = await world.repo();
    const real = world.mkdir(join(repo, `state: a,b "é" [x] $y's`, 'long'.repeat(40)));
    await sh(world, world.home, `mv .agent-infra/config.toml .; rmdir .agent-infra`);
    symlinkSync(real, world.state);
    world.configure({});
    await sh(world, repo, 'git add -A; git commit -qm settings');
    const linked = await createBox(world, repo, 'linked');
    expect(await world.git(repo, 'status', '--porcelain')).toBe('');
    await linked.ai('stop');
    await world.endBroker();

    world.env.AGENT_INFRA_HOME = real;
    const box = await createBox(world, repo, 'direct');
    await expectRoundTrip(box);
    await expectRoundTrip(linked);
    expect(await listed(world, box.worktree)).toEqual(['linked synced', 'direct synced']);

    for (const [home, code] of [
      ['state', 'INVALID_STATE_FOLDER'],
      [join(repo, '.agents/workspace/state'), 'UNSAFE_STATE_FOLDER'],
    ]) {
      const { stdout } = await world.ai(['sandbox', 'create', 'x', '--json'], { env: { AGENT_INFRA_HOME: home } });
      expect(JSON.parse(stdout).error.code).toBe(code);
    }
  });
}
