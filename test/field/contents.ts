import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { type Box, createBox, until, type World } from '../support/index.ts';
import { commit, failure, sh } from './helpers.ts';

const ADD = 'git -c protocol.file.allow=always submodule -q';

export function contents(world: World) {
  describe('submodules and LFS', () => {
    let repo: string;
    let box: Box;
    beforeAll(async () => {
      await world.git(world.root, 'lfs', 'install', '--skip-repo');
      const lfs = { '.gitattributes': '*.bin filter=lfs diff=lfs merge=lfs -text\n' };
      const deep = await world.repo({ deep: 'deep\n' }, 'deep-lib');
      const lib = await world.repo({ ...lfs, 'lib.bin': 'lib data\n' }, 'lib');
      repo = await world.repo({ ...lfs, 'old.bin': 'old data\n', 'big.bin': 'big data\n' }, 'super');
      await sh(world, lib, `${ADD} add ${deep} deep; git commit -qm deep`);
      await sh(world, repo, `git rm -q old.bin; ${ADD} add --name named ${lib} vendor/lib; git commit -qm lib`);
      await sh(world, repo, `${ADD} update --init --recursive`);
      box = await createBox(world, repo, 'work');
    });

    test('the content is there, and the host’s copies cannot be written', async () => {
      expect(await box.sh('cat big.bin vendor/lib/lib.bin vendor/lib/deep/deep; git status --porcelain')).toBe(
        'big data\nlib data\ndeep',
      );
      expect(
        await box.sh('git cat-file --filters HEAD^:old.bin; git submodule status --recursive | cut -c1,43-'),
      ).toMatch(/^old data\n vendor\/lib .*\n vendor\/lib\/deep /);
      const stores = 'ls -d /agent-infra/objects/* /agent-infra/control/stores/*/lfs/objects';
      const tries = await box.sh(`for store in $(${stores}); do touch $store/x 2>&1 || true; done`);
      expect(tries.match(/Read-only file system/g)).toHaveLength(5);
    });

    test('the user’s own git works in the worktree, and rm refuses a dirty submodule', async () => {
      await box.sh('echo dirty >> vendor/lib/deep/deep');
      const plain = 'git status --porcelain; git diff; echo h > h; git add -A; git stash -q; git stash pop -q';
      expect(await box.host(`${plain}; git commit -qam h; git reset -q --hard; git stash -qu; git status -s`)).toBe('');
      expect(await box.host('git show --format= --name-only')).toBe('h');
      expect(await failure(world, repo, 'rm', 'work')).toMatchObject({
        code: 'UNCOMMITTED_WORK',
        message: expect.stringContaining('vendor/lib'),
      });
    });

    test('commits and LFS files made inside reach the host, and a restore brings all back', async () => {
      await box.sh(`cd vendor/lib/deep; git commit -qam deeper; cd ..; git add deep; ${commit('new.bin')}`);
      await box.sh(`git add vendor/lib; ${commit('top.bin')}`);
      await until(async () => (await box.host('git log -1 --format=%s; git status -s')) === 'top.bin');
      await box.sh('echo loose > vendor/lib/loose');
      expect(await box.ai('rm', '--force')).toMatchObject({ exitCode: 0 });
      await sh(world, repo, 'git merge -q work; git submodule -q update --recursive --no-fetch');
      expect(await sh(world, repo, 'cat top.bin vendor/lib/new.bin vendor/lib/deep/deep')).toBe(
        'top.bin\nnew.bin\ndeep\ndirty',
      );
      expect(await box.ai('restore')).toMatchObject({ exitCode: 0 });
      expect(await box.sh('cd vendor/lib; git status -s; git log -1 --format=%s; rm loose')).toBe('?? loose\nnew.bin');
      expect(await box.host('git status -s')).toBe('');
    });

    test('the user’s git crosses a change of a submodule, and pushes LFS content, with the sandbox stopped', async () => {
      await box.ai('stop');
      const forge = join(world.root, 'forge.git');
      await sh(world, repo, `git init -q --bare ${forge}; git remote add forge file://${forge}`);
      await box.host('git push -q forge work');
      expect(await sh(world, forge, 'cat lfs/objects/*/*/* | sort')).toBe('big data\nold data\ntop.bin');
      const moves = ['switch -q --detach HEAD^', 'switch -q work', 'rebase -qf HEAD~2', 'reset -q HEAD^', 'clean -ndq'];
      for (const move of [...moves, 'reset -q --hard ORIG_HEAD']) await box.host(`git ${move}; git status; git diff`);
      expect(await box.sh('git status -s; cat vendor/lib/new.bin')).toBe('new.bin');
    });

    test('rm refuses a committed repository that only the sandbox has', async () => {
      await box.sh(`git init -q made; (cd made; ${commit('m')}); git add made 2>&1; git commit -qm made`);
      expect((await failure(world, repo, 'rm', 'work')).message).toContain('made (commits that only the sandbox has)');
    });
  });

  test('LFS files reach a store that `lfs.storage` has moved', async () => {
    const repo = await world.repo({ '.gitattributes': '*.bin filter=lfs -text\n' }, 'stored');
    await sh(
      world,
      repo,
      `git config lfs.storage ${world.root}/store; ${commit('old.bin')}; git rm -q old.bin; git commit -qm gone`,
    );
    const box = await createBox(world, repo, 'work');
    expect(await box.sh(`git cat-file --filters HEAD^:old.bin; ${commit('new.bin')}`)).toBe('old.bin');
    await box.ai('rm');
    expect(await sh(world, repo, 'git merge -q work; cat new.bin')).toBe('new.bin');
  });

  test('husky’s hooks run inside before any install, and the host’s settings come back unchanged', async () => {
    const repo = await world.repo({ '.husky/commit-msg': 'echo "Hooked: yes" >> "$1"\n' }, 'husky');
    // The folder that husky 9 generates, in short.
    world.write(join(repo, '.husky/_/.gitignore'), '*');
    world.write(join(repo, '.husky/_/h'), 'sh -e "$(dirname "$(dirname "$0")")/$(basename "$0")" "$@"\n');
    world.write(join(repo, '.husky/_/commit-msg'), '#!/usr/bin/env sh\n. "$(dirname "$0")/h"\n', 0o755);
    await world.git(repo, 'config', 'core.hooksPath', '.husky/_');
    const files = () => [join(repo, '.git/config'), join(world.home, '.gitconfig')].map((p) => readFileSync(p, 'utf8'));
    const settings = async () => (await world.git(repo, 'config', '--list')).replace(/\nincludeif\..*/, '');
    const before = [files(), await settings()];

    const box = await createBox(world, repo, 'work');
    expect(await box.sh(`${commit('a')}; git log -1 --format=%B; git config core.hooksPath x`)).toContain('Hooked');
    expect(await sh(world, repo, `${commit('b')}; git log -1 --format=%B`)).toContain('Hooked');
    expect(await settings()).toBe(before[1]);
    expect(await box.ai('rm')).toMatchObject({ exitCode: 0 });
    expect(files()).toEqual(before[0]);

    world.write(join(repo, '.githooks/pre-commit'), '#!/bin/sh\necho refused; exit 1\n', 0o755);
    await sh(world, repo, 'git add -A; git commit -qm hooks; git config core.hooksPath "$PWD/.githooks"');
    const absolute = await createBox(world, repo, 'absolute');
    expect(await absolute.exec(['sh', '-ec', commit('c')])).toMatchObject({ exitCode: 1, stderr: 'refused\n' });
  });
}
