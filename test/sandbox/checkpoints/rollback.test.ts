import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { type Checkpoint, unexpired } from '../../../lib/sandbox/checkpoints/store.ts';
import { type Box, createBox } from '../../support/box.ts';
import { oneEngine, useWorld } from '../../support/index.ts';

/** HEAD, the index, and each file's kind, mode and bytes. */
const STATE = `git rev-parse HEAD; git symbolic-ref -q HEAD || true; git ls-files -s; git status --porcelain -uall
  git -C lib rev-parse HEAD; git -C lib status --porcelain
  find . -name .git -prune -o -type f -exec cksum {} + -o -type l -printf '%p %l\\n' | sort; find . -type f -perm -100 | sort`;

oneEngine('checkpoints', (engine) => {
  const world = useWorld(engine, { network: { mode: 'none' } });
  let box: Box;
  const json = async (command: string, ...args: string[]) => {
    const { exitCode, stdout, output } = await box.ai(command, ...args, '--json');
    expect(exitCode, output).toBe(0);
    return JSON.parse(stdout);
  };
  const take = async () => String((await json('checkpoint')).id);
  const clean = 'git reset -q --hard main; git clean -qffdx; git submodule -q update -f; git -C lib clean -qfd';

  beforeAll(async () => {
    await world.ok('git', ['lfs', 'install', '--skip-repo']);
    const attributes = '*.txt text\n*.bin filter=lfs -text\n';
    const files = { 'a.txt': 'a\n', 'b.txt': 'b\n', 'dir/c.txt': 'c\n', 'big.bin': 'big\n' };
    const repo = await world.repo({ ...files, '.gitignore': '.env\n', '.gitattributes': attributes });
    const lib = await world.repo({ 'lib.txt': 'lib\n' });
    await world.git(repo, '-c', 'protocol.file.allow=always', 'submodule', 'add', lib, 'lib');
    await world.git(repo, 'commit', '-m', 'Add lib');
    box = await createBox(world, repo, 'x');
  });

  test('HEAD, index and files come back exactly, after a host gc and a stop, and that can be undone', async () => {
    await box.sh(`${clean}; echo one > a.txt; git commit -qam One
      echo staged > b.txt; git add b.txt; printf 'crlf\\r\\n' > b.txt; rm dir/c.txt; echo edited > big.bin
      echo new > "$(printf 'caf\\351\\n*')"; echo run > run.sh; chmod +x run.sh; ln -s /etc link
      echo later > later; git add -N later; echo inner > lib/lib.txt; echo x > lib/new`);
    const before = await box.sh(STATE);
    const id = await take();
    expect(await box.sh(STATE)).toBe(before);

    await box.sh(`git -C lib commit -qam Inner; git reset -q --hard main; git clean -qfd; rm -r dir; ln -s /tmp dir
      mkdir -p run.sh deep/er; echo x > run.sh/x; echo y > deep/er/y; echo two > big.bin; git add -A; git commit -qm Two
      echo loose > loose; rm a.txt`);
    const after = await box.sh(STATE);
    await box.ai('stop');
    await box.host('git reflog expire --expire=now --all; git gc -q --prune=now');
    const { restored, undo } = await json('rollback', id);
    expect([restored.id, undo.kind]).toEqual([Number(id), 'rollback']);
    expect(await box.sh(STATE)).toBe(before);
    expect(await box.host('git log --format=%s main..x; test ! -e deep')).toBe('One');

    await json('rollback');
    expect(await box.sh(STATE)).toBe(after);
  });

  test('ignored files are not saved, deleted or lost, however the rules have changed', async () => {
    await box.sh(`${clean}; echo secret > .env; echo first > notes`);
    const id = await take();
    const pack = readFileSync(join(box.worktree, `../checkpoints/${id}-0.pack`));
    const objects = `cd /tmp; git init -q p; cd p; git unpack-objects -q; git cat-file --batch --batch-all-objects`;
    const { stdout } = await box.exec(['sh', '-ec', objects], { input: pack });
    expect(stdout).toContain('first');
    expect(stdout).not.toContain('secret');

    const [notes] = (
      await box.sh(`echo second > notes; git hash-object notes; printf 'notes\\nout\\n' > .gitignore; echo built > out`)
    ).split('\n');
    await json('rollback', id);
    expect(await box.sh('cat .env out notes')).toBe('secret\nbuilt\nfirst');
    await json('rollback');
    expect(await box.sh('cat notes')).toBe('second');
    expect((await world.run('git', ['cat-file', '-e', notes], { cwd: box.repo })).exitCode).not.toBe(0);
  });

  test('a file that was taken out of the index and ignored keeps its content', async () => {
    await box.sh(clean);
    const tracked = await take();
    await box.sh('git rm -q --cached a.txt; echo a.txt > .gitignore; echo mine > a.txt');
    await json('rollback', await take());
    expect(await box.sh('cat a.txt')).toBe('mine');
    await json('rollback', tracked);
    expect(await box.sh('cat a.txt')).toBe('a');
    await json('rollback');
    expect(await box.sh('cat a.txt')).toBe('mine');
  });

  test('a repository in the place of a file stops a rollback', async () => {
    await box.sh(clean);
    const id = await take();
    const tip = await box.sh(
      'rm b.txt; git init -q b.txt; cd b.txt; git commit -qm Mine --allow-empty; git rev-parse HEAD',
    );
    const { stderr } = await box.ai('rollback', id);
    expect(await box.sh('git -C b.txt rev-parse HEAD; rm -rf b.txt')).toBe(tip);
    expect(stderr).toContain('in the place of the repository b.txt');
  });

  test('a rollback leaves a conflicted merge on another branch, and its undo returns there', async () => {
    await box.sh(clean);
    const id = await take();
    await box.sh(`echo ours > a.txt; git commit -qam Ours; git switch -qc side main; echo theirs > a.txt
      git commit -qam Theirs; ! git merge x; git init -q nested; rm b.txt; mkfifo b.txt`);
    const merging = `${STATE}; git rev-parse MERGE_HEAD x`;
    const before = await box.sh(merging);
    expect((await json('rollback', id)).undo.skipped).toEqual(['nested/']);
    expect(await box.info()).toMatchObject({ sync: 'synced', ahead: 0 });
    await json('rollback');
    // All but the FIFO, which git cannot store.
    expect(await box.sh(merging)).toBe(before.replace(' M b.txt', ' D b.txt'));
    await json('rollback', id);
  });

  test('they are listed and expire, and an id is not used again', async () => {
    const { id } = await json('checkpoint', '-m', 'Note \x1b[2J');
    expect((await box.ai('checkpoint', '--list')).stdout).toContain('Note \\u{1b}[2J');
    expect(await json('checkpoint', '--expire', '1d')).toEqual([]);
    expect((await json('checkpoint', '--expire', '0s')).at(-1).id).toBe(id);
    expect(readdirSync(join(box.worktree, '../checkpoints'))).toEqual(['list.json']);
    expect((await box.ai('rollback')).stderr).toContain('CHECKPOINT_NOT_FOUND');
    expect(await take()).toBe(String(id + 1));
  });
});

test('automatic checkpoints expire by number and age, and others stay', () => {
  const made = (id, kind, days) =>
    ({ id, kind, createdAt: new Date(Date.now() - days * 864e5).toISOString() }) as Checkpoint;
  const ids = (all) => unexpired(all).map(({ id }) => id);
  expect(ids([made(1, 'manual', 99), made(2, 'agent', 15), made(3, 'rollback', 13)])).toEqual([1, 3]);
  expect(ids(Array.from({ length: 25 }, (_, at) => made(at, 'agent', 0)))).toEqual(
    Array.from({ length: 20 }, (_, at) => at + 5),
  );
});
