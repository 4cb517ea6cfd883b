import { once } from 'node:events';
import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, beforeEach, expect, onTestFinished, test } from 'vitest';
import { createSandbox, type MergeOptions } from '../../../lib/index.ts';
import { oneEngine, until, useWorld } from '../../support/index.ts';
import { makeSshKey } from '../signing/keys.ts';
import { makeScene, type Scene } from './scene.ts';

oneEngine('merge', (engine) => {
  const world = useWorld(engine, { network: { mode: 'none' }, git: { sign: 'merge', trusted_filters: ['slow'] } });
  let s: Scene;
  beforeAll(async () => {
    await world.ok('git', ['lfs', 'install', '--skip-repo']);
    const attributes = 'a.txt merge=m\nlog merge=union\n*.bin filter=lfs -text\n*.slow filter=slow\n';
    const files = { 'a.txt': '1\n2\n3\n4\n5\n', log: 'log\n', '.gitignore': 'local\n' };
    s = await makeScene(world, { ...files, '.gitattributes': attributes });
  });
  beforeEach(() => s.reset());

  const moveMain = (script = 'echo m > main.txt') => s.host(`${script}; git add -A; git commit -qm Main`);
  const log = (format: string) => s.host(`git log --topo-order --format='${format}' ${s.start}..main`);
  async function refused(code: string, options?: MergeOptions) {
    const before = await s.state();
    const error = await s.box.merge(options).catch((thrown) => thrown);
    expect(error).toMatchObject({ code });
    expect(await s.state()).toBe(before);
    return error.message;
  }

  test.each([
    ['merge', "Merge branch 'x' into main Test\nTwo Test\nOne Agent\nMain Test"],
    ['squash', "Squash branch 'x' Test\nMain Test"],
    ['rebase', 'Two Test\nOne Agent\nMain Test'],
  ] as const)('lands by %s, once', async (strategy, history) => {
    await s.commit('export GIT_AUTHOR_NAME=Agent; echo one > big.bin', 'One');
    await s.commit('echo content > big.bin', 'Two');
    await moveMain('echo main >> log');
    expect(await s.box.merge({ strategy })).toMatchObject({ merged: true, into: 'main', warnings: [] });
    expect(await log('%s %an')).toBe(history);
    expect(await s.host('cat log big.bin; git status --porcelain')).toBe('log\nmain\ncontent');
    expect((await s.box.merge({ strategy })).merged).toBe(false);
  });

  test('a conflict, a dirty or busy target, or an ignored file in the way changes nothing', async () => {
    await s.commit('echo x > a.txt; echo x > local; git add -f local');
    await s.host('echo mine > local');
    expect(await refused('TARGET_DIRTY')).toContain('local');
    await s.host('rm local; echo edit >> log');
    expect(await refused('TARGET_DIRTY')).toContain('log');
    await moveMain('echo main > a.txt');
    for (const strategy of ['merge', 'rebase'] as const)
      expect(await refused('MERGE_CONFLICT', { strategy })).toContain('a.txt');
    await s.host('git -c sequence.editor="echo break >" rebase -qi HEAD~');
    await refused('TARGET_DIRTY').finally(() => s.host('git rebase --abort'));
    await refused('TARGET_NOT_FOUND', { into: 'nowhere' });
  });

  test('a git with no `merge-tree --write-tree` says so, and lands the branch once that is up to date', async () => {
    const { PATH } = process.env;
    const old = `#!/bin/sh\ncase "$*" in *--write-tree*) exit 129;; esac\nexec ${await s.host('command -v git')} "$@"\n`;
    world.write(join(world.root, 'old/git'), old, 0o755);
    onTestFinished(() => void Object.assign(process.env, { PATH }));
    process.env.PATH = `${world.root}/old:${PATH}`;
    await s.commit('echo one > one');
    await moveMain();
    expect(await refused('GIT_TOO_OLD', { strategy: 'squash' })).toContain('needs git 2.38');
    await s.inside(`git merge -q --no-edit ${await s.host('git rev-parse HEAD')}`);
    await s.box.merge({ strategy: 'squash' });
    expect(await s.host('cat one main.txt')).toBe('one\nm');
  });

  test('off-branch, mid-operation and uncommitted work stop it', async () => {
    await s.commit('echo one > one; git switch -qc side');
    await refused('UNSYNCED_WORK');
    await s.inside('git switch -q x; git merge -q --no-ff --no-commit side');
    await refused('UNSYNCED_WORK');
    await s.inside('git commit -qm One; echo two > two');
    await refused('UNCOMMITTED_WORK');
    const left = await s.box.merge({ uncommitted: 'leave', remove: true });
    expect(left).toMatchObject({ merged: true, leftOut: ['two'], removed: false });
    await s.box.merge({ uncommitted: 'include' });
    expect(await s.host('cat one two')).toBe('one\ntwo');
  });

  test('flagged files need consent, and nothing that the branch wrote runs', async () => {
    await moveMain('sed -i s/1/main/ a.txt; echo main >> log');
    const hooks = 'post-merge post-checkout post-index-change reference-transaction prepare-commit-msg run';
    await s.commit(`sed -i s/5/x/ a.txt; echo x >> log; mkdir hooks; echo 'a.txt filter=f' >> .gitattributes
      for name in ${hooks}; do printf '#!/bin/sh\\ntouch ${s.mark}\\n' > hooks/$name; chmod +x hooks/$name; done`);
    await s.host(
      `git config core.hooksPath hooks; git config filter.f.smudge hooks/run; git config merge.m.driver 'touch ${s.mark}'`,
    );
    await s.host('git config hook.mine.event post-merge; git config hook.mine.command hooks/run');
    expect(await refused('FLAGGED_FILES')).toContain('hooks/post-merge');
    await refused('FLAGGED_FILES', { acceptFlagged: () => false });
    const { stdout, stderr } = await s.cli.ai('merge', '--accept-flagged');
    expect(stdout).toContain('Merged x into main');
    expect(stderr).toContain('filters did not run on a.txt');
    expect(await s.host('cat a.txt log')).toBe('main\n2\n3\n4\nx\nlog\nmain\nx');
    expect(s.ran()).toBe(false);
  });

  test('a filter that is configured after the start runs in no count, sync or look for uncommitted files', async () => {
    await s.configure({ 'filter.late.clean': `touch ${s.mark}; cat` });
    await s.commit(`echo 'log filter=late' >> .gitattributes`);
    // With its size unchanged, git has to read the file.
    await s.inside('git commit -q --allow-empty -m More; echo LOG > log');
    expect(await s.cli.info()).toMatchObject({ changed: 1 });
    await expect(s.box.merge()).rejects.toMatchObject({ code: 'UNCOMMITTED_WORK' });
    await expect(s.box.remove()).rejects.toMatchObject({ code: 'UNCOMMITTED_WORK' });
    expect(s.ran()).toBe(false);
  });

  test('what was reviewed lands, whatever the agent or the user commits meanwhile', async () => {
    const first = await s.commit('echo one > one');
    const second = await s.commit('echo x > .envrc');
    expect(await s.box.merge({ commit: first.slice(0, 12) })).toMatchObject({ to: first, flagged: [] });
    await refused('COMMIT_NOT_FOUND', { commit: 'x' });
    const meanwhile = (work) => () => work().then(() => true);
    await expect(s.box.merge({ acceptFlagged: meanwhile(moveMain) })).rejects.toMatchObject({ code: 'TARGET_MOVED' });
    const acceptFlagged = meanwhile(() => s.commit('echo late > late'));
    expect(await s.box.merge({ acceptFlagged, remove: true })).toMatchObject({ commit: second, removed: false });
    expect(existsSync(join(s.repo, 'late'))).toBe(false);
  });

  test("the check sees the merged result, not the sandbox's files, and leaves nothing", async () => {
    await s.commit('echo one > one; echo cheat > local');
    await moveMain();
    expect((await s.cli.ai('merge', '--check-timeout', '5')).stderr).toContain('needs --check');
    expect(await refused('CHECK_FAILED', { check: 'cat one main.txt local' })).toMatch(
      /exited with 1.*\n {2}one\n {2}m\n/,
    );
    world.configure({ workspace: { setup: ['false'] } });
    const message = await refused('CHECK_FAILED', { check: 'true' }).finally(() =>
      world.configure({ workspace: { setup: [] } }),
    );
    expect(message).toContain('The setup for the check failed');
    expect(
      (await s.box.merge({ check: 'cat one main.txt && echo x > junk && git commit -qam x --allow-empty' })).merged,
    ).toBe(true);
    expect(await s.host('git for-each-ref; git worktree list; ls')).not.toMatch(/merge-check|junk/);
    expect(readdirSync(join(s.box.worktree, '../..'))).toHaveLength(1);
  });

  test('a checkout that fails half-way is undone, and one whose caller is killed finishes', async () => {
    const tip = await s.commit('echo x > a.txt; rm log; echo x > new; echo x > z.slow');
    await s.host(
      'git config filter.slow.clean cat; git config filter.slow.smudge false; git config filter.slow.required true',
    );
    await refused('MERGE_FAILED');

    const [began, go] = [join(world.root, 'began'), join(world.root, 'go')];
    await world.git(
      s.repo,
      'config',
      'filter.slow.smudge',
      `touch ${began}; until [ -e ${go} ]; do sleep 0.05; done; echo noise >&2 && cat`,
    );
    const child = world.spawnAi(['sandbox', 'merge', 'x']);
    await until(() => existsSync(began));
    child.kill('SIGKILL');
    await once(child, 'exit');
    world.write(go, '');
    await until(async () => (await s.host('git rev-parse HEAD')) === tip);
    expect(await s.host('git status --porcelain')).toBe('');
  });

  test('it signs on the host, over a forged signature too, and a failed signer changes nothing', async () => {
    const key = await makeSshKey(world, 'sign');
    await s.commit('echo one > one');
    await s.inside(`forged=$(git cat-file commit HEAD | sed '/^committer/a gpgsig -----BEGIN SSH SIGNATURE-----\\n x\\n -----END SSH SIGNATURE-----' | git hash-object -t commit -w --stdin)
      git reset -q $forged`);
    await moveMain();
    await s.host(`git config gpg.format ssh; git config gpg.ssh.allowedSignersFile ${key.signers}
      git config commit.gpgSign true; git config user.signingKey /nonexistent`);
    await expect(s.box.merge()).rejects.toMatchObject({ code: expect.stringMatching(/^SIGN_/) });
    await world.git(s.repo, 'config', 'user.signingKey', key.path);
    const { signed, commit } = await s.box.merge();
    expect([signed, await log('%G?')]).toEqual([2, 'G\nG\nN']);
    expect(await s.inside('git rev-parse HEAD')).toBe(commit);
  });

  test("a submodule's uncommitted work stops it, and its commit outlives the sandbox's refs", async () => {
    const [repo, lib] = [await world.repo(), await world.repo()];
    const host = (script) => world.ok('sh', ['-ec', script], { cwd: repo });
    await host(`git -c protocol.file.allow=always submodule -q add ${lib} lib; git commit -qm Lib`);
    const box = await createSandbox({ repo, branch: 'z' });
    await box.exec('echo inner > lib/new');
    expect((await box.diff()).warnings).toEqual([expect.stringContaining('submodules is not shown: lib')]);
    await expect(box.merge({ uncommitted: 'include' })).rejects.toMatchObject({ code: 'UNCOMMITTED_WORK' });
    await box.exec('cd lib; git add new; git commit -qm Inner');
    const { flagged, warnings } = await box.merge({ uncommitted: 'include', acceptFlagged: true, remove: true });
    expect([flagged[0].path, warnings]).toEqual(['lib', [expect.stringContaining('git submodule update')]]);
    await host(
      `cd lib; git for-each-ref --format='delete %(refname)' refs/sandbox | git update-ref --stdin; git gc -q --prune=now`,
    );
    expect(await host('git submodule -q update --no-fetch; cat lib/new')).toBe('inner');
  });

  test('a stopped sandbox lands on a branch with no checkout, and is removed', async () => {
    const box = await createSandbox({ repo: s.repo, branch: 'y' });
    await box.exec('echo y > y; git add y; git commit -qm Y');
    await box.stop();
    await expect(box.merge({ into: 'x' })).rejects.toMatchObject({ code: 'TARGET_IS_SANDBOX' });
    await s.host('git switch -qc elsewhere');
    const merged = await box.merge({ strategy: 'squash', remove: true, deleteBranch: true });
    expect(merged).toMatchObject({ removed: true, branchDeleted: true });
    expect(await log('%s')).toBe('Y');
    expect(await s.host('git status --porcelain; git branch --list y')).toBe('');
  });
});
