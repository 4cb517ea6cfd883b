import { beforeAll, beforeEach, expect, test } from 'vitest';
import { createSandbox, listSandboxes } from '../../../lib/index.ts';
import { oneEngine, useWorld } from '../../support/index.ts';
import { makeScene, type Scene } from './scene.ts';

oneEngine('diff', (engine) => {
  const world = useWorld(engine, { network: { mode: 'none' } });
  let s: Scene;
  beforeAll(async () => {
    const files = { 'a.txt': 'a\n', 'b.txt': 'b\n', '.gitignore': '.env\n', '.husky/pre-commit': 'lint\n' };
    s = await makeScene(world, { ...files, 'package.json': '{"version":"1"}' });
  });
  beforeEach(() => s.reset());

  test("shows committed and uncommitted work, not the base's or ignored files, and stores nothing", async () => {
    const head = await s.commit('echo two >> a.txt; git mv b.txt c.txt');
    const blob = await s.inside('echo secret > .env; echo fresh > new.txt; git hash-object new.txt');
    await s.host('echo m > main.txt; git add -A; git commit -qm Main');
    const diff = await s.box.diff();
    expect(diff).toMatchObject({ base: 'main', mergeBase: s.start, head, commits: 1, additions: 2, flagged: [] });
    expect(diff.files).toMatchObject([
      { path: 'a.txt', status: 'modified', additions: 1, uncommitted: false },
      { path: 'c.txt', oldPath: 'b.txt', status: 'renamed' },
      { path: 'new.txt', status: 'added', uncommitted: true },
    ]);
    expect(diff.patch).toContain('+fresh');
    expect((await s.box.diff({ committed: true })).files).toHaveLength(2);
    expect((await s.box.diff({ paths: ['new.txt'] })).patch).not.toContain('a.txt');
    await s.host(`! git cat-file -e ${blob}`);
    await expect(s.box.diff({ base: '--output=x' })).rejects.toMatchObject({ code: 'BASE_NOT_FOUND' });
    for (const path of ['', '/a.txt', 'a/../../a.txt'])
      await expect(s.box.diff({ paths: [path] })).rejects.toMatchObject({ code: 'USAGE' });

    await s.box.stop();
    expect(await s.box.diff()).toEqual(diff);
    expect((await s.box.status()).state).toBe('stopped');
  });

  test('flags what the host would run, whatever its case or route', async () => {
    await s.commit(`mkdir -p .VSCode tools sub; echo {} > .VSCode/tasks.json; git mv .husky/pre-commit old
      echo '{"version":"2"}' > package.json; echo '{"scripts":{"postinstall":"x"}}' > sub/package.json
      echo x > tools/env; ln -s tools/env .envrc; echo x > tools/clean.sh
      ln -s a.txt fine; ln -s . here; ln -s here/.. out; ln -s /etc/hostname absolute; ln -s .git/config repo`);
    await s.host('git config filter.f.clean "sh tools/clean.sh"');
    const { flagged } = await s.box.diff({ paths: ['a.txt'] });
    expect(Object.fromEntries(flagged.map(({ path, reason }) => [path, reason]))).toEqual({
      '.VSCode/tasks.json': 'editor settings',
      '.envrc': expect.stringContaining('shells'),
      'tools/env': expect.stringContaining('through the link .envrc'),
      'tools/clean.sh': 'named by your git settings',
      old: 'git hooks, renamed from .husky/pre-commit',
      'sub/package.json': 'package scripts: postinstall',
      here: 'takes the symlink out out of the worktree',
      out: expect.stringContaining('leaves the worktree'),
      absolute: expect.stringContaining('leaves the worktree'),
      repo: expect.stringContaining('leaves the worktree'),
    });
  });

  test('flags the scripts that unchanged hooks and install scripts call', async () => {
    const scripts = { postinstall: 'npm run set:up', 'set:up': 'node tools/setup', start: 'node server.js' };
    const callers = {
      'web/package.json': JSON.stringify({ scripts }),
      '.husky/pre-push': '. "$(dirname "$0")/../tools/push.sh"; cat notes.txt',
      '.claude/settings.json': '{"command":"$CLAUDE_PROJECT_DIR/tools/format.py"}',
      '.git/hooks/pre-rebase': 'exec bin/guard',
      'tools/hook': 'true',
    };
    for (const [path, text] of Object.entries(callers)) world.write(`${s.repo}/${path}`, text);
    await s.host('git add -A; git commit -qm Callers; ln -s ../../tools/hook .git/hooks/pre-push');
    await s.box.sync();
    await s.commit(`git merge -q ${await s.host('git rev-parse HEAD')}; mkdir web/tools bin
      for file in web/tools/setup.js web/server.js tools/push.sh tools/format.py tools/hook bin/guard notes.txt
      do echo x > $file; done; chmod +x bin/guard`);
    const { flagged } = await s.box.diff().finally(() => s.host('rm .git/hooks/pre-push .git/hooks/pre-rebase'));
    expect(Object.fromEntries(flagged.map(({ path, reason }) => [path, reason]))).toEqual({
      'web/tools/setup.js': 'script that web/package.json names',
      'tools/push.sh': 'script that .husky/pre-push names',
      'tools/format.py': 'script that .claude/settings.json names',
      'bin/guard': 'script that .git/hooks/pre-rebase names',
      'tools/hook': 'git hooks, through a link in .git',
    });
  });

  test('an uncommitted edit cannot hide what was committed', async () => {
    await s.commit('echo bad > a.txt; echo bad > .envrc');
    await s.inside('echo a > a.txt; rm .envrc');
    expect(await s.box.diff()).toMatchObject({
      files: [],
      flagged: [{ path: '.envrc' }],
      warnings: [expect.stringContaining('--committed shows: .envrc, a.txt')],
    });
  });

  test('a hostile worktree runs nothing, hides nothing and cannot drive the terminal', async () => {
    const keys = ['filter.f.clean', 'diff.d.textconv', 'diff.d.command', 'diff.external'];
    await s.configure(Object.fromEntries(keys.map((key) => [key, `touch ${s.mark}`])));
    await s.inside(`printf '* filter=f diff=d\\na.txt -diff\\n' > .gitattributes; printf 'hidden\\033[2J\\rx\\n' > a.txt
      echo x > "$(printf 'name\\033]0;x\\007\\nA')"; rm b.txt; mkfifo b.txt pipe
      git init -q nested; git -C nested config core.fsmonitor 'touch ${s.mark}'`);
    const { stdout, exitCode } = await s.cli.ai('diff');
    expect(exitCode).toBe(0);
    expect(stdout).toMatch(/^! 1 change that/);
    expect(stdout).toContain('+hidden\\u{1b}[2J\\u{d}x');
    expect(stdout).toContain('Nested repositories are not shown: nested/');
    expect(stdout).not.toMatch(/[^\P{Cc}\n\t]/u);
    expect(s.ran()).toBe(false);
  });

  test("on a terminal it uses the user's pager, started in the main checkout", async () => {
    await s.commit('echo two >> a.txt');
    await world.git(s.repo, 'config', 'core.pager', 'pwd; sed s/^/paged:/');
    const terminal = await world.terminal();
    await terminal.type(`cd ${s.box.worktree}; ai sandbox diff x --stat\n`);
    await terminal.waitFor('paged:M  +1 -0  a.txt');
    expect((await terminal.capture()).split('\n')).toContain(s.repo);
  });

  test('ls warns of conflicts with the base and between sandboxes, until they are gone', async () => {
    const other = await createSandbox({ repo: s.repo, branch: 'y' });
    const conflicts = async () => (await listSandboxes({ repo: s.repo })).map((info) => info.conflicts);
    await s.commit('echo x > a.txt; echo x > b.txt; echo same > same');
    await other.exec('echo y > a.txt; echo same > same; git add -A; git commit -qm y');
    await s.host('echo main > b.txt; git commit -qam Main');
    await expect.poll(conflicts, { timeout: 30_000 }).toEqual([
      [
        { with: 'main', kind: 'base', paths: ['b.txt'] },
        { with: 'y', kind: 'sandbox', paths: ['a.txt'] },
      ],
      [{ with: 'x', kind: 'sandbox', paths: ['a.txt'] }],
    ]);
    const { stdout, stderr } = await world.ai(['sandbox', 'ls', '--verbose']);
    expect(stdout).toContain('x: Would conflict with main in b.txt');
    expect(stderr).not.toMatch(/merge-|diff-tree/);
    await s.inside(`git reset -q --hard ${s.start}`);
    expect(await conflicts()).toEqual([[], []]);
    await other.remove();
  });
});
