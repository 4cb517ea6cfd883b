import { existsSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { createBox, type TestEngine, until, type World } from '../support/index.ts';
import { commit, expectRoundTrip, failure, listed, sh } from './helpers.ts';

const PRUNE = 'git worktree prune; git reflog expire --expire=now --all; git gc -q --prune=now';

export function removal(world: World) {
  test('pruning on either side loses nothing, and neither does removal', async () => {
    const repo = await world.repo({ '.gitignore': '.env\n' }, 'pruning');
    await sh(world, repo, `git switch -qc doomed; ${commit('borrowed')}; git switch -q main`);
    const box = await createBox(world, repo, 'work');
    await box.sh(`echo secret > .env; echo s > stashed; git stash -qu; git switch -qc side doomed; ${commit('side')}`);
    const detached = await box.sh(`git switch -q --detach work; ${commit('detached')}; git rev-parse HEAD`);
    expect(await failure(world, repo, 'rm', 'work')).toMatchObject({ code: 'UNSYNCED_WORK' });
    await box.sh('git switch -q work 2>&1; git worktree prune; git gc -q --prune=now');
    await box.ai('sync');
    await sh(world, repo, `git branch -qD doomed; ${PRUNE}`);
    await box.sh('git fsck --no-dangling');
    await expectRoundTrip(box);

    expect(await box.ai('rm', '--delete-branch')).toMatchObject({ exitCode: 0 });
    await sh(world, repo, `${PRUNE}; git fsck --no-dangling`);
    const kept = await world.git(repo, 'log', '--format=%s', '--glob=refs/sandbox');
    for (const subject of ['side', 'borrowed', 'detached', 'outside', 'WIP on work']) expect(kept).toContain(subject);
    expect(await box.ai('restore')).toMatchObject({ exitCode: 0 });
    expect(
      await box.sh(`git stash pop >&2; cat .env stashed outside; git show ${detached}:detached side:borrowed`),
    ).toBe('secret\ns\noutside\ndetached\nborrowed');
  });

  test('removal copes with a writer, read-only folders and a damaged worktree, even from within it', async () => {
    const repo = await world.repo({ '.gitignore': 'cache\n' }, 'under-way');
    const box = await createBox(world, repo, 'work');
    await box.sh('mkdir -p cache/mod; : > cache/mod/f; chmod -R a-w cache');
    // It writes only as it is ended, after a first look has found nothing.
    const writer = `trap 'echo last > words; exit' TERM; trap '' HUP; : > /share/branch/on; while :; do sleep 0.05; done`;
    await box.exec(['sh', '-c', 'setsid sh -c "$0" >/dev/null 2>&1 &', writer]);
    await until(() => existsSync(join(box.worktree, '../share/on')));
    expect((await failure(world, repo, 'rm', 'work')).message).toContain('words');

    await box.ai('stop');
    await sh(world, repo, 'for dir in .git/worktrees/*; do echo junk > $dir/index; done');
    await box.host('rm .git');
    const both = 'ai sandbox rm work --force && ai sandbox restore work';
    expect(await world.run('sh', ['-c', both], { cwd: box.worktree })).toMatchObject({ exitCode: 0 });
    expect(readFileSync(join(box.worktree, 'words'), 'utf8')).toBe('last\n');
    expect(await box.host('git status --porcelain')).toBe('?? words');
    expect(await listed(world, repo)).toEqual(['work synced']);
  });
}

/** The image's own user is 1000, and the engine's user here is not. */
export function ownership(world: World, { user }: TestEngine) {
  test('files made inside belong to the host user, and nothing of the host changes owner', async () => {
    const repo = await world.repo({ '.agents/workspace/t': 't' }, 'owned');
    const box = await createBox(world, repo, 'work');
    await box.sh(`mkdir d; ${commit('a')}; for dir in d ~ /share/*; do : > $dir/made; done`);
    await box.ai('sync');
    const uid = user?.uid ?? process.getuid?.();
    expect(statSync(join(box.worktree, 'd/made')).uid).toBe(uid);
    expect(await world.ok('find', [repo, world.state, '!', '-uid', String(uid)])).toBe('');
  });
}
