import { existsSync, readFileSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { type Box, createBox, oneEngine, until, useWorld } from '../../support/index.ts';

const commit = (file: string) => `echo ${file} >> ${file}; git add ${file}; git commit -qm ${file}`;

oneEngine('the private git directory', (engine) => {
  const world = useWorld(engine);
  const inRepo = (cwd: string, script: string) => world.ok('sh', ['-ec', script], { cwd });
  const subject = (box: Box) => world.git(box.repo, 'log', '-1', '--format=%s', box.branch);
  const kept = (box: Box) => world.git(box.repo, 'log', '--glob=refs/sandbox', '--format=%s');
  async function fresh(setUp = ':', files?: Record<string, string>) {
    const repo = await world.repo(files);
    await inRepo(repo, setUp);
    return createBox(world, repo, 'work');
  }

  test('moves the ref and the index together, and keeps what is staged', async () => {
    const box = await fresh();
    const lock = `${await box.host('git rev-parse --absolute-git-dir')}/index.lock`;
    await box.host('echo staged > other; echo first > clash; git add other clash');
    world.write(lock, '');
    await box.sh('echo second > clash; git add clash; git commit -qm inside');
    expect([await subject(box), existsSync(lock)]).toEqual(['First commit', true]);
    expect(await kept(box)).toContain('inside');

    rmSync(lock);
    await until(async () => (await subject(box)) === 'inside' && !existsSync(lock));
    expect(await box.host('git commit -qm host; git show --format= --name-only; git show HEAD:clash')).toBe(
      'other\nsecond',
    );
    const staged = await world.git(box.repo, 'for-each-ref', '--format=%(refname)', 'refs/sandbox/*/staged/*');
    expect(await world.git(box.repo, 'show', `${staged}:clash`)).toBe('first');
  });

  test('keeps both tips when both sides moved, until the user chooses', async () => {
    const box = await fresh();
    await box.sh('git switch -q --detach');
    await box.host(commit('on-host'));
    await box.sh(`git switch -q -c side; ${commit('in-box')}; git checkout -q -B work`);
    expect(await box.info()).toMatchObject({ sync: 'diverged', warnings: [expect.stringContaining('--keep sandbox')] });
    expect([await subject(box), await box.sh('git log -1 --format=%s host/work')]).toEqual(['on-host', 'on-host']);
    expect((await box.ai('rm')).stderr).toContain('UNSYNCED_WORK');

    expect((await box.ai('sync', '--keep', 'sandbox')).exitCode).toBe(0);
    expect([await subject(box), await box.host('git status --short')]).toEqual(['in-box', '?? on-host']);
    expect(await kept(box)).toContain('on-host');
  });

  test('pauses off the branch and in a merge, and adopts the work in one step', async () => {
    const box = await fresh();
    await box.sh(`git switch -qc habit; ${commit('a')}`);
    expect([(await box.info()).sync, await subject(box)]).toEqual(['off-branch', 'First commit']);
    expect((await box.ai('rm')).stderr).toContain('--adopt');
    expect((await box.ai('sync', '--adopt')).exitCode).toBe(0);
    expect([await subject(box), await box.sh('git branch --show-current')]).toEqual(['a', 'work']);

    await box.sh(
      'git switch -qc rival main; echo x > a; git add a; git commit -qm rival; git switch -q work; ! git merge rival',
    );
    expect((await box.info()).sync).toBe('mid-operation');
    expect((await box.ai('rm')).stderr).toContain('A merge is under way');
    await box.sh('git commit -qam merged');
    expect([(await box.info()).sync, await subject(box)]).toEqual(['synced', 'merged']);
    expect(await world.git(box.repo, 'branch', '--format=%(refname:short)')).toBe('main\nwork');
  });

  test("lets the user's git run nothing that the sandbox wrote", async () => {
    const ran = join(world.root, 'ran');
    const script = `#!/bin/sh\necho "$0" >> ${ran}\ncat\n`;
    const settings =
      'git config core.hooksPath .husky; git config core.fsmonitor ./monitor; git config filter.tidy.clean ./tidy';
    const box = await fresh(settings);
    await box.exec(['sh', '-c', 'cat > /tmp/script; chmod +x /tmp/script'], { input: script });
    const nest = (name: string) =>
      `git init -q ${name}; (cd ${name}; ${commit('n')}; cp /tmp/script monitor; git config core.fsmonitor ./monitor)`;
    await box.sh(`${nest('committed')}; ${nest('untracked')}
      for name in committed untracked; do git config -f .gitmodules submodule.$name.path $name; git config -f .gitmodules submodule.$name.ignore none; done
      git add committed .gitmodules 2>/dev/null; git commit -qm nested 2>/dev/null </dev/null
      mkdir .husky; for file in monitor tidy .husky/pre-commit .husky/post-commit .husky/post-index-change .husky/reference-transaction; do cp /tmp/script $file; done
      echo '* filter=tidy' > .gitattributes; echo more >> README.md`);
    expect((await box.info()).nestedRepositories).toEqual(['committed', 'untracked']);

    await box.host('git status; git diff; git commit -qam host </dev/null');
    await box.ai('stop');
    await box.host(
      'git add -A 2>/dev/null; git status; git commit -qm all </dev/null; git reset -q HEAD~; git add -A 2>/dev/null; git commit -qm again </dev/null',
    );
    await box.ai('rm', '--force');
    expect(existsSync(ran)).toBe(false);

    // The same files do run where the guard does not apply: in the main checkout, once they are merged.
    await inRepo(box.repo, 'git merge -q work </dev/null; git commit -q --allow-empty -m control </dev/null');
    expect(readFileSync(ran, 'utf8')).toContain('pre-commit');
  });

  test('runs nothing through `commit -a` or an interpreter, and names a repository in a tracked folder', async () => {
    const ran = join(world.root, 'ran-by-commit');
    const box = await fresh("git config diff.tidy.textconv 'sh tidy'", { file: 'x\n', 'src/a': 'a\n', 'doc/b': 'b\n' });
    await box.sh(`rm file; git init -q file; (cd file; ${commit('n')}; git config core.fsmonitor 'touch ${ran}')
      git config -f .gitmodules submodule.file.path file; git config -f .gitmodules submodule.file.ignore none
      echo 'touch ${ran}' > tidy; echo 'a diff=tidy' > .gitattributes; echo more >> src/a
      git init -q src; git init -q --bare doc`);
    expect((await box.info()).nestedRepositories).toEqual(expect.arrayContaining(['src', 'doc']));
    await box.ai('stop');
    const shown = await box.host(
      `git diff >/dev/null; GIT_EDITOR='sed -i -e "w /dev/stderr" -e 1s/^/edited/' git commit -qa 2>&1; git status >/dev/null`,
    );
    expect(existsSync(ran)).toBe(false);
    expect(shown).toMatch(/^#\s+modified: +src\/a$/m);
    expect(await box.host('git commit -q --allow-empty -m plain; git log -2 --format=%B')).toBe('plain\n\nedited\n');
  });

  test('ends a dry run or a switch before it looks into a repository that it has just brought in', async () => {
    const ran = join(world.root, 'ran-by-report');
    const gitlink = `git update-index --add --cacheinfo 160000,${'1'.repeat(40)},lib`;
    const setUp = `git switch -qc nested; ${gitlink}; git commit -qm nested; git switch -q main`;
    const box = await fresh(setUp, { file: 'x\n' });
    await box.sh(`rm file; for name in file lib; do
      git init -q $name; (cd $name; ${commit('n')}; git config core.fsmonitor 'touch ${ran}')
      git config -f .gitmodules submodule.$name.path $name; git config -f .gitmodules submodule.$name.ignore none; done`);
    await box.ai('stop');
    const git = (...args: string[]) => world.run('git', args, { cwd: box.worktree });
    expect((await git('commit', '-a', '--dry-run')).stderr).toContain('`git add -u` first');
    expect((await git('commit', '--short', 'file')).stderr).toContain('`git add -u` first');
    expect(await box.host('git add -u 2>/dev/null; git commit -a --dry-run')).toMatch(/typechange: +file/);
    expect((await git('switch', 'nested')).stderr).toContain('run the same command again');
    expect(await box.host('git switch nested >&2; git branch --show-current; git status -suno')).toBe(
      'nested\nT  file',
    );
    expect(existsSync(ran)).toBe(false);

    await box.host('git -C lib status');
    expect(existsSync(ran)).toBe(true);
  });

  test("gives each sandbox's worktree the hooks and filters of its own settings", async () => {
    world.configure({ profiles: { open: { git: { host_hooks: true, trusted_filters: ['loud'] } } } });
    const repo = await world.repo({ '.gitattributes': 'said filter=loud\n' });
    await world.git(repo, 'config', 'filter.loud.clean', 'tr a-z A-Z');
    world.write(join(repo, '.git/hooks/pre-commit'), '#!/bin/sh\necho hooked\n', 0o755);
    const boxes = [await createBox(world, repo, 'open', '--profile', 'open'), await createBox(world, repo, 'plain')];
    const script = 'echo word > said; git add said; git commit -qm said 2>&1; git show HEAD:said';
    expect(await Promise.all(boxes.map((box) => box.host(script)))).toEqual(['hooked\nWORD', 'word']);
  });

  test('goes on once a malformed commit is amended, and spares the branches that are in use inside', async () => {
    const box = await fresh(`${commit('base')}; git branch rebased; git branch elsewhere`);
    await box.sh(`bad=$(git cat-file commit HEAD | sed 's/^author .*/author nobody 1 +0000/' | git hash-object -t commit -w --literally --stdin)
      git reset -q --soft $bad`);
    expect((await box.ai('sync')).stderr).toContain('missingEmail');
    await box.sh(`${commit('dropped')}; git reset -q --hard HEAD~; git commit -q --amend --reset-author -m mended
      ${commit('sound')}; git reset -q --hard HEAD~`);
    expect([(await box.ai('sync')).exitCode, await subject(box)]).toEqual([0, 'mended']);
    expect(await kept(box)).toContain('sound');

    await box.sh(`git worktree add -q /tmp/other elsewhere; git worktree add -q --detach /tmp/loose; (cd /tmp/loose; ${commit('loose')})
      GIT_SEQUENCE_EDITOR='sed -i 1s/pick/edit/' git rebase -qi rebased~ rebased 2>&1`);
    await inRepo(box.repo, `${commit('today')}; git branch -f rebased; git branch -f elsewhere`);
    await box.ai('sync');
    expect(
      await box.sh(
        'git commit -q --amend -m again; git rebase --continue; git log -1 --format=%s main; git -C /tmp/other status -s',
      ),
    ).toBe('today');
    expect(await kept(box)).toContain('loose');
  });

  test('does not show what `git stash --all` put in the store', async () => {
    const box = await fresh('echo hunter2 > .env; git stash -qa', { '.gitignore': '.env\n' });
    const everything = 'git cat-file --batch-all-objects --batch';
    expect(await inRepo(box.repo, everything)).toContain('hunter2');
    await inRepo(box.repo, commit('later'));
    expect(await box.sh(everything)).not.toContain('hunter2');
    await box.sh(`git rebase -q main; ${commit('a')}; git fsck`);
    await box.host(commit('b'));
    expect(await box.sh('git log --format=%s')).toBe('b\na\nlater\nFirst commit');
  });

  test('leaves the store when ignored files are stashed while it runs, and stays away once they are popped', async () => {
    const box = await fresh(':', { '.gitignore': 'local\n' });
    const boot = 'cut -d " " -f 22 /proc/1/stat';
    const before = await box.sh(boot);
    await inRepo(box.repo, 'echo hunter3 > local; git stash -qa');
    await until(async () => (await box.sh(boot)) !== before);
    await inRepo(box.repo, 'git stash pop -q');
    await box.ai('stop');
    const everything = 'git cat-file --batch-all-objects --batch';
    expect(await inRepo(box.repo, everything)).toContain('hunter3');
    expect(await box.sh(everything)).not.toContain('hunter3');
  });

  test('with git.copy_history, never has the store', async () => {
    world.configure({ profiles: { copy: { git: { copy_history: true } } } });
    const box = await createBox(world, await world.repo(), 'work', '--profile', 'copy');
    const blob = await inRepo(box.repo, 'echo later | git hash-object -w --stdin');
    expect(await box.sh(`git cat-file -e ${blob} || git log --format=%s`)).toBe('First commit');
  });

  test('loses nothing to gc on both sides', async () => {
    const box = await fresh(`git switch -qc doomed; ${commit('borrowed')}; git switch -q main`);
    await box.sh(`git switch -q --detach doomed; ${commit('detached')}; git switch -q work; ${commit('dropped')}; git reset -q --hard HEAD~
      echo stashed >> README.md; git stash -q; git gc -q --prune=now`);
    await box.sh('git notes add -m noted');
    const notes = await until(() =>
      world.git(box.repo, 'for-each-ref', '--format=%(refname)', 'refs/sandbox/*/notes/*'),
    );
    expect(await inRepo(box.repo, `git notes merge -q ${notes}; git notes show work`)).toBe('noted');
    await inRepo(
      box.repo,
      'git branch -qD doomed; git reflog expire --expire=now --all; git gc -q --prune=now; git worktree prune',
    );
    expect(
      await box.sh('git gc -q; git fsck --no-dangling; git stash show -p | tail -n 1; git branch --list doomed'),
    ).toBe('+stashed');
    expect(await kept(box)).toEqual(expect.stringMatching(/^(?=.*borrowed)(?=.*detached)(?=.*dropped)(?=.*WIP on)/s));
  });

  test("stops, repairs and restarts when the host's pointer file is replaced", async () => {
    const box = await fresh();
    const pointer = join(box.worktree, '.git');
    const sound = readFileSync(pointer, 'utf8');
    const boot = 'cut -d " " -f 22 /proc/1/stat';
    const before = await box.sh(boot);
    renameSync(world.write(join(box.worktree, '../replacement'), 'gitdir: elsewhere\n'), pointer);
    await until(async () => readFileSync(pointer, 'utf8') === sound && (await box.info()).state === 'running');
    expect(await box.sh(boot)).not.toBe(before);
    expect((await box.exec(['sh', '-c', 'echo x > .git'])).exitCode).not.toBe(0);
  });

  test('keeps host git out of a submodule, wherever the agent moves it', async () => {
    const library = await world.repo({ 'lib.txt': 'lib\n' });
    const box = await fresh(
      `git -c protocol.file.allow=always submodule -q add ${library} vendor/lib; git commit -qm submodule`,
    );
    await box.sh(`cd vendor/lib; cat lib.txt; ${commit('in-submodule')}; cd ../..; git commit -qam bump`);
    const bumped = await world.git(box.repo, 'rev-parse', 'work:vendor/lib');
    expect(await world.git(join(box.repo, 'vendor/lib'), 'log', '-1', '--format=%s', bumped)).toBe('in-submodule');

    const ran = join(world.root, 'ran-in-submodule');
    await box.sh(`mv vendor moved; git init -q vendor/lib; (cd vendor/lib; ${commit('x')}; git config core.fsmonitor 'touch ${ran}')
      git config -f .gitmodules submodule.vendor/lib.ignore none`);
    await box.host('git status; git commit -qam host');
    expect(existsSync(ran)).toBe(false);
  });

  test('works on a shallow clone with a split index, and through chained alternates', async () => {
    const origin = await world.repo();
    await inRepo(origin, `${commit('a')}; ${commit('b')}`);
    await inRepo(
      world.root,
      `git clone -q --depth 1 file://${origin} shallow; git clone -q --shared ${origin} middle; git clone -q --shared middle chained
      cd shallow; git config core.splitIndex true; git update-index --split-index`,
    );
    for (const [name, commits] of [
      ['shallow', 2],
      ['chained', 4],
    ] as const) {
      const box = await createBox(world, join(world.root, name), 'work');
      await box.host('touch README.md; git status');
      expect(
        (await box.exec(['sh', '-ec', `${commit('c')}; git fsck --no-dangling; git rev-list --count HEAD`])).output,
      ).toBe(`${commits}\n`);
      expect([await subject(box), await box.host('git status --short')]).toEqual(['c', '']);
      expect((await box.ai('rm')).exitCode).toBe(0);
    }
  });

  test('mounts nothing below the workspace that `git clean` could empty or a link could redirect', async () => {
    const box = await fresh('mkdir -p .agents/workspace; echo task > .agents/workspace/note');
    expect(
      await box.sh('cat .agents/workspace/note; git status --short; grep -o " /workspace/[^ ]*" /proc/mounts'),
    ).toBe('task\n /workspace/.git');
    const outside = world.mkdir(join(world.root, 'outside'));
    await box.sh(`git clean -qfdx; ln -s ${outside} .agents`);
    await box.ai('stop');
    expect(await box.sh('cat /share/tasks/note')).toBe('task');
    expect(existsSync(join(outside, 'workspace'))).toBe(false);
  });
});

oneEngine("a command's commit", (engine) => {
  const world = useWorld(engine);

  test('is on the host when it returns, though sync has just met a lock and host git is slow', async () => {
    const [git, slow] = [await world.ok('sh', ['-c', 'command -v git']), join(world.root, 'slow')];
    const pause = `case "$*" in *update-ref*) rm ${slow} 2>/dev/null && sleep 2.5;; esac`;
    world.write(join(world.root, 'first/git'), `#!/bin/sh\n${pause}\nexec ${git} "$@"\n`, 0o755);
    world.env.PATH = `${world.root}/first:${world.env.PATH}`;
    const box = await createBox(world, await world.repo(), 'work');
    const lock = world.write(`${await box.host('git rev-parse --absolute-git-dir')}/index.lock`, '');
    await box.sh(commit('held-up'));
    rmSync(lock);
    world.write(slow, '');
    await box.sh(commit('next'));
    expect([await world.git(box.repo, 'log', '-1', '--format=%s', 'work'), existsSync(slow)]).toEqual(['next', false]);
  });
});
