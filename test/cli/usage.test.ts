import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { createBox, oneEngine, useWorld } from '../support/index.ts';

oneEngine('the command line', (engine) => {
  const world = useWorld(engine);
  let repo: string;
  beforeAll(async () => {
    repo = await world.repo();
  });

  test.each([
    [['sandbox', 'craete'], 'create'],
    [['create', 'x'], 'ai sandbox create'],
    [['sandbox', 'create'], '<branch> is missing'],
    [['sandbox', 'create', 'a', 'b', 'c'], 'one argument too many'],
    [['sandbox', 'create', 'a', '--memroy', '2'], '--memory'],
    [['sandbox', 'create', 'a', '--cpu'], 'needs a value'],
    [['sandbox', 'exec', 'a', '--timeout', 'soon', 'ls'], 'number of seconds'],
    [['sandbox', 'rm'], '--all'],
  ])('%j is a usage error', async (args, words) => {
    const { exitCode, stderr, stdout } = await world.ai(args);
    expect([exitCode, stdout]).toEqual([2, '']);
    expect(stderr).toContain(words);
  });

  test.each([
    [['a b'], 'INVALID_BRANCH'],
    [['main'], 'BRANCH_BUSY'],
    [['main/x'], 'BRANCH_CLASH'],
    [['x', 'nowhere'], 'BASE_NOT_FOUND'],
    [['x', '--memory', 'lots'], 'INVALID_CONFIG'],
    [['TASK-20270101-000000'], 'TASK_NOT_FOUND'],
  ])('create %j is refused before anything is made', async (args, code) => {
    const { exitCode, stdout } = await world.ai(['sandbox', 'create', '--json', ...args]);
    expect([exitCode, JSON.parse(stdout).error.code]).toEqual([1, code]);
    expect(existsSync(join(world.state, 'sandboxes'))).toBe(false);
  });

  test('a failed check rolls everything back', async () => {
    const other = await world.repo({ 'a.txt': 'a' });
    // An attribute that git cannot honour fails the checkout, after the branch is made and the sandbox has started.
    world.write(join(other, '.git/info/attributes'), '* filter=lfs\n');
    await world.git(other, 'config', 'filter.lfs.required', 'true');
    await world.git(other, 'config', 'filter.lfs.smudge', 'false');
    const state = () => world.ok('sh', ['-c', 'git for-each-ref; git worktree list; cat .git/config'], { cwd: other });
    const before = await state();
    expect((await world.ai(['sandbox', 'create', 'x'], { cwd: other })).stderr).toContain('smudge');
    expect([await state(), readdirSync(join(world.state, 'sandboxes'))]).toEqual([before, []]);
  });

  test("exec passes a command's own flags and exit codes on, and keeps 125 for ours", async () => {
    const box = await createBox(world, repo, 'flags');
    expect((await box.ai('exec', 'printf', '%s ', '--help', '--timeout', '--', '')).stdout).toBe(
      '--help --timeout --  ',
    );
    expect(await box.ai('exec', 'no-such-program')).toMatchObject({
      exitCode: 127,
      stderr: expect.stringContaining('not found'),
    });
    expect((await box.ai('exec', './README.md')).exitCode).toBe(126);
    expect((await world.ai(['sandbox', 'exec', 'flags'], { input: 'exit 9\n' })).exitCode).toBe(9);
    expect(await world.ai(['sandbox', 'exec', 'flag', 'ls'])).toMatchObject({
      exitCode: 125,
      stderr: expect.stringContaining('flags'),
    });
    expect((await box.ai('rm', '--dry-run')).stdout).toContain('Would remove');
    expect((await box.ai('path')).stdout).toBe(`${box.worktree}\n`);
  });

  test('a sandbox whose branch was renamed is really stopped', async () => {
    const box = await createBox(world, repo, 'before');
    const boot = ['cut', '-d', ' ', '-f', '22', '/proc/1/stat'];
    const first = await box.exec(boot);
    await world.git(repo, 'branch', '-m', 'before', 'after');
    await world.ok('ai', ['sandbox', 'stop', 'after']);
    expect(await world.ok('ai', ['sandbox', 'prune', '--dry-run', '--json'])).not.toContain('ai-before');
    expect(`${await world.ok('ai', ['sandbox', 'exec', 'after', ...boot])}\n`).not.toBe(first.stdout);
  });

  test('a sandbox whose branch has moved on is restored beside it', async () => {
    const box = await createBox(world, repo, 'moved');
    await box.sh('echo work > work');
    await box.ai('rm', '--force');
    await world.ok(
      'sh',
      ['-ec', 'git switch -q moved; echo n > new; git add new; git commit -qm new; git switch -q main'],
      { cwd: repo },
    );
    expect((await box.ai('restore')).stderr).toContain('comes back as moved-restored');
    const { stdout } = await world.ai(['sandbox', 'exec', 'moved-restored', 'git', 'status', '-sb']);
    expect(stdout).toBe('## moved-restored\n?? work\n');
    expect(await world.git(repo, 'log', '-1', '--format=%s', 'moved')).toBe('new');
  });
});
