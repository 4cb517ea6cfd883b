import { existsSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { createBox, until, type World } from '../support/index.ts';
import { commit, failure, listed } from './helpers.ts';

export function hostChanges(world: World) {
  test('a sandbox follows its renamed branch, running or stopped, and a deleted one can be made again', async () => {
    const repo = await world.repo();
    const box = await createBox(world, repo, 'old');
    const waiting = box.exec(['sh', '-c', 'touch /share/branch/on; until [ -e /share/branch/go ]; do sleep 0.1; done']);
    await until(() => existsSync(join(box.worktree, '../share/on')));
    await world.git(repo, 'branch', '-m', 'old', 'new');
    const inside = (branch: string, script: string) =>
      world.ok('ai', ['sandbox', 'exec', branch, '--', 'sh', '-ec', script], { cwd: repo });
    expect(await inside('new', `touch /share/branch/go; ${commit('a')}; git branch --format='%(refname:short)'`)).toBe(
      'main\nnew',
    );
    expect((await waiting).exitCode).toBe(0);
    await until(async () => (await world.git(repo, 'log', '-1', '--format=%s', 'new')) === 'a');
    expect(await failure(world, repo, 'path', 'old')).toMatchObject({
      message: expect.stringContaining('renamed to new'),
    });

    await world.ok('ai', ['sandbox', 'stop', 'new'], { cwd: repo });
    await world.git(repo, 'branch', '-m', 'new', 'new/er');
    const again = await createBox(world, repo, 'old');
    expect(again.worktree).not.toBe(box.worktree);
    expect(await inside('new/er', 'git branch --show-current; git status --porcelain; cat a')).toBe('new/er\na');

    // Switching away and deleting is not renaming: the sandbox must not come to own `other`.
    await again.host('git switch -qc other; git branch -qD old');
    expect((await again.ai('sync')).stderr).toContain('ai sandbox sync old --keep sandbox');
    expect((await again.ai('sync', '--keep', 'sandbox')).exitCode).toBe(0);
    expect(await listed(world, repo)).toEqual(['new/er synced', 'old synced']);
    await world.git(repo, 'update-ref', '-d', 'refs/heads/old');
    expect((await again.ai('rm')).output).toContain('Removed');
  });

  test('a rename waits for a rebase inside, and keeps a branch there that has the new name', async () => {
    const repo = await world.repo(undefined, 'clashing');
    const box = await createBox(world, repo, 'old');
    await box.sh(`git switch -qc new; ${commit('mine')}; git switch -q old; ${commit('a')}`);
    await box.ai('sync');
    await box.exec(['git', 'rebase', '--exec', 'false', 'main']);
    await world.git(repo, 'branch', '-m', 'old', 'new');
    expect(await listed(world, repo)).toEqual(['new mid-operation']);
    const renamed = await createBox(world, repo, 'new');
    await renamed.sh(`${commit('b')}; git rebase --continue 2>&1`);
    expect(await renamed.ai('sync')).toMatchObject({ exitCode: 0 });
    expect(await renamed.sh(`git branch --format='%(refname:short) %(subject)'`)).toMatch(/\nnew b\nnew-\w{7} mine$/);
    expect(await renamed.host('git log --format=%s; git status -s')).toBe('b\na\nFirst commit');
  });

  test('sandboxes follow a moved repository, and not a copy of it', async () => {
    const repo = await world.repo(undefined, 'before');
    const [box, gone] = await Promise.all([createBox(world, repo, 'work'), createBox(world, repo, 'gone')]);
    await box.sh('echo shared > /share/common/note; echo here > /tmp/alive');
    await gone.ai('rm');
    // A git that is writing a ref as the repository moves makes the ref's folders again, at the old path.
    await box.ai('sync');

    const moved = join(world.root, 'after');
    renameSync(repo, moved);
    const inside = (cwd: string, script: string) =>
      world.ok('ai', ['sandbox', 'exec', 'work', '--', 'sh', '-ec', script], { cwd });
    expect(await inside(moved, `${commit('a')}; cat /tmp/alive`)).toBe('here');
    await until(async () => (await box.host('git log -1 --format=%s; git status --porcelain')) === 'a');
    expect(await box.host('git config core.hooksPath')).toContain(moved);

    // `cp` fails on a file that goes while it reads, as a sync's lock files do.
    await world.ok('ai', ['sandbox', 'sync', 'work'], { cwd: moved });
    expect(existsSync(repo)).toBe(false);
    await world.ok('cp', ['-a', moved, repo], { cwd: world.root });
    expect(await listed(world, repo)).toEqual([]);
    expect(await failure(world, repo, 'create', 'work')).toMatchObject({ hint: expect.stringContaining('a copy') });

    // As a move to another disk does it. It goes aside first, or sync could put back the refs that `rm` has deleted.
    renameSync(moved, `${moved}.old`);
    await world.ok('rm', ['-rf', `${moved}.old`], { cwd: world.root });
    expect(await inside(repo, 'git log --format=%s; cat /share/common/note')).toBe('a\nFirst commit\nshared');
    renameSync(repo, moved);
    await world.ok('ai', ['sandbox', 'restore', 'gone'], { cwd: moved });
    expect((await listed(world, moved)).sort()).toEqual(['gone synced', 'work synced']);
    await world.ok('ai', ['sandbox', 'rm', '--all'], { cwd: moved });
  });
}
