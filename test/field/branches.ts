import { existsSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { createBox, type World } from '../support/index.ts';
import { commit, expectRoundTrip, failure, listed, sh } from './helpers.ts';

export function branches(world: World) {
  test('eight creates at once, with names that are alike, odd or long, while ls runs during a rebase', async () => {
    const repo = await world.repo(undefined, 'names');
    const long = `${'é'.repeat(125)}/${'x'.repeat(250)}`;
    const names = ['fix/ui', 'fix-ui', 'Fix-UI', '修正/画面', `$(x)'"\`;#%s`, long, 'fix/ui', 'fix/ui'];
    const boxes = await Promise.all(names.map((name) => createBox(world, repo, name)));
    expect(new Set(boxes.map(({ worktree }) => worktree)).size).toBe(6);
    const distinct = boxes.slice(0, 6);
    const current = await Promise.all(distinct.map((box) => box.sh(`${commit('a')}; git branch --show-current`)));
    expect(current).toEqual(names.slice(0, 6));

    await sh(world, repo, commit('main'));
    const many = `for n in 1 2 3 4 5 6 7 8; do ${commit('$n')}; done; git rebase -q --exec 'sleep 0.05' main`;
    let rebasing = true;
    const rebases = Promise.all([boxes[1]?.sh(many), boxes[2]?.ai('sync').then(() => boxes[2]?.host(many))]);
    const done = rebases.finally(() => {
      rebasing = false;
    });
    while (rebasing) expect(await listed(world, repo)).toHaveLength(6);
    await done;

    await world.ok('ai', ['sandbox', 'rm', '--all'], { cwd: repo });
    const tips = await world.git(repo, 'for-each-ref', '--format=%(subject)', '--sort=subject', 'refs/heads');
    expect(tips.split('\n')).toEqual(['8', '8', 'a', 'a', 'a', 'a', 'main']);
  });

  test('a name that cannot be had is refused with the reason, and leaves nothing', async () => {
    const repo = await world.repo(undefined, 'refusals');
    const other = join(world.root, 'rebasing');
    await sh(world, repo, `git branch ada/one; git config core.ignoreCase true; git worktree add -q ${other}`);
    await sh(world, other, `${commit('a')}; git rebase -q --exec false HEAD^ 2>&1 || true`);
    const state = async () => [await sh(world, repo, 'git for-each-ref; cat .git/config; ls .git/worktrees')];
    const before = await state();
    const refusals = [
      ['Ada/two', 'BRANCH_CLASH', 'ada/one'],
      ['ada', 'BRANCH_CLASH', 'ada/one'],
      ['x'.repeat(251), 'INVALID_BRANCH', 'xxx'],
      ['refs/heads/main', 'INVALID_BRANCH', 'full ref'],
      ['main', 'BRANCH_BUSY', repo],
      ['rebasing', 'BRANCH_BUSY', other],
    ] as const;
    for (const [name, code, words] of refusals) {
      expect(await failure(world, repo, 'create', name)).toMatchObject({
        code,
        message: expect.stringContaining(words),
      });
    }
    expect(await state()).toEqual(before);
    expect(await listed(world, repo)).toEqual([]);
  });

  test('a remote branch is tracked, and a base that is not used is told of', async () => {
    const origin = await world.repo(undefined, 'remote');
    await sh(world, origin, `git switch -qc ada/topic; ${commit('t')}; git branch other; git switch -q main`);
    const repo = join(world.root, 'clone');
    await sh(world, world.root, `git clone -q ${origin} clone; git -C clone branch old`);
    const box = await createBox(world, repo, 'ada/topic');
    const upstream = 'git log -1 --format=%s; git rev-parse --abbrev-ref @{u}';
    expect([await box.sh(upstream), await box.host(upstream)]).toEqual(Array(2).fill('t\norigin/ada/topic'));
    expect(await box.sh('git rev-parse --abbrev-ref origin/HEAD')).toBe('origin/main');
    expect((await failure(world, repo, 'create', 'origin/other')).hint).toContain('create other`');

    const create = async (...args: string[]) => (await world.ai(['sandbox', 'create', ...args], { cwd: repo })).stderr;
    expect(await create('ada/topic', 'main')).toContain('does not start from main');
    expect(await create('old', 'other')).toContain('does not start from other');
    const topic = await createBox(world, repo, 'topic', 'origin/ada/topic');
    expect(await topic.host('cat t; git config branch.topic.remote || true')).toBe('t');
    expect(await create('other', 'main')).toContain('not from origin/other');
    await world.ok('ai', ['sandbox', 'rm', '--all'], { cwd: repo });
  });

  test('a task id stands for the branch that it had at create, and the tasks are shared unseen by git', async () => {
    const repo = await world.repo(undefined, 'tasks');
    const id = 'TASK-20270102-090000';
    const file = world.write(join(repo, `.agents/workspace/active/${id}/task.md`), '---\nbranch: feat/task\n---\n');
    const box = await createBox(world, repo, id);
    await box.sh(
      `printf -- '---\\nbranch: main\\n---\\n' > .agents/workspace/active/${id}/task.md; : > /share/tasks/note`,
    );
    expect(existsSync(join(repo, '.agents/workspace/note'))).toBe(true);
    const look = 'git add -A; git status --porcelain; git branch --show-current';
    expect([await box.sh(look), await box.host(look)]).toEqual(['feat/task', 'feat/task']);
    await expectRoundTrip(box);
    rmSync(file);
    for (const command of ['path', 'sync', 'net', 'stop', 'start', 'rebuild', 'create', 'rm', 'restore']) {
      expect(await box.ai(command), command).toMatchObject({ exitCode: 0 });
    }
    expect(await box.sh('ls .agents/workspace/')).toBe('active\nnote');
    expect(await failure(world, repo, 'create', 'TASK-20270102-090001')).toMatchObject({ code: 'TASK_NOT_FOUND' });
    expect(readdirSync(join(repo, '.git/worktrees'))).toHaveLength(1);
  });
}
