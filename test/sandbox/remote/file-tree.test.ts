import { existsSync, readFileSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { checkExtent } from '../../../lib/sandbox/remote/extent.ts';
import { FileTree } from '../../../lib/sandbox/shared/file-tree.ts';
import { Git } from '../../../lib/sandbox/shared/git.ts';
import { useWorld } from '../../support/index.ts';

const world = useWorld();
let count = 0;

async function checkout() {
  world.enter();
  const repo = await world.repo({ '.gitignore': 'vendor\n', 'dir/x': 'x\n' }, `files-${++count}`);
  const tree = new FileTree(`${repo}.files`, new Git(join(repo, '.git'), repo), join(repo, '.git'));
  await tree.open();
  const blob = await tree.git.text(['hash-object', '-w', '--stdin'], { input: 'theirs\n' });
  const [file, absent] = [`100644 ${blob}`, `000000 ${'0'.repeat(40)}`];
  const gitlink = `160000 ${await world.git(repo, 'rev-parse', 'HEAD')}`;
  const write = async (entries: Record<string, string>) => {
    const from = await tree.read();
    await tree.write(from, await tree.overlay(from, Object.entries(entries)));
  };
  const sh = (script: string) => world.ok('sh', ['-ec', script], { cwd: repo });
  const text = (path: string) => readFileSync(join(repo, path), 'utf8');
  return { repo, tree, blob, file, absent, gitlink, write, sh, text };
}

test('an ignored nested repository is neither written over nor replaced', async () => {
  const { tree, file, write, sh, text } = await checkout();
  await sh('git init -q vendor/lib; echo mine >vendor/lib/f');
  await expect(write({ vendor: file })).rejects.toThrow('vendor/lib/ is in the way');
  const before = await tree.read();
  await expect(write({ 'vendor/lib/f': file })).rejects.toThrow('vendor/lib/f is in the way');
  expect(text('vendor/lib/f')).toBe('mine\n');
  // It now counts as an edit, so the next round reports a clash.
  expect([...(await tree.diff(before, await tree.read())).keys()]).toEqual(['vendor/lib/f']);
});

test('files behind a gitlink do not go when it becomes a file', async () => {
  const { file, gitlink, write, sh, text } = await checkout();
  await write({ notes: gitlink });
  await sh('echo mine >notes/today');
  await expect(write({ notes: file })).rejects.toThrow('notes/today is in the way');
  expect(text('notes/today')).toBe('mine\n');
});

test('a folder and a link change places with files and folders, and no link is followed', async () => {
  const { repo, file, absent, write, sh, text } = await checkout();
  await sh('mkdir ../outside; echo mine >../outside/f; ln -s ../outside link; ln -s loop loop');
  await write({ 'dir/x': absent, dir: file, link: absent, 'link/f': file, loop: absent, 'loop/f': file });
  expect(['dir', 'link/f', 'loop/f', '../outside/f'].map(text).join('')).toBe('theirs\ntheirs\ntheirs\nmine\n');
  expect(existsSync(join(repo, 'dir/x'))).toBe(false);
});

test("a file's earlier versions go, but for those of the last tree that both sides had", async () => {
  const { tree, sh } = await checkout();
  const ids = [];
  for (const text of ['one', 'two', 'three']) {
    await sh(`echo ${text} >log`);
    ids.push(await tree.read());
  }
  const logs = await Promise.all(ids.map((id) => tree.git.text(['rev-parse', `${id}:log`])));
  utimesSync(join(tree.git.gitDir, 'pruned'), 0, 0);
  expect(await tree.read({ last: ids[0] })).toBe(ids[2]);
  expect(await tree.git.existing(logs)).toEqual([logs[0], logs[2]]);
});

test('a small pack that holds too many files, or too many bytes, is refused', async () => {
  const { tree } = await checkout();
  const check = (id: string) => checkExtent(tree.git, id, new AbortController().signal);
  const repeat = (entry: string, times: number) =>
    tree.git.text(['mktree'], { input: Array.from({ length: times }, (_, name) => `${entry}\t${name}\n`).join('') });
  const nest = async (id: string, times: number) => repeat(`040000 tree ${id}`, times);
  await check(await tree.read());
  const mib = await tree.git.text(['hash-object', '-w', '--stdin'], { input: Buffer.alloc(4 * 1024 ** 2) });
  await expect(check(await nest(await repeat(`100644 blob ${mib}`, 100), 100))).rejects.toThrow('32 GiB');
  const empty = await tree.git.text(['mktree']);
  await expect(check(await nest(await nest(await nest(empty, 1000), 1000), 1000))).rejects.toThrow('1,000,000 files');
});
