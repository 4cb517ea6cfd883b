import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { createFolderSandbox, openSandbox } from '../../../lib/index.ts';
import { type Box, createBox } from '../../support/box.ts';
import { until, type World } from '../../support/index.ts';
import { makeSshKey, setGlobal } from '../signing/keys.ts';

/** An agent whose task is a shell script. */
export const SHELL_AGENT = {
  install: String.raw`printf '#!/bin/sh\n[ "$1" != --version ] || exec echo shelly 1.0\nexec sh "$@"\n' >"$PREFIX/bin/shelly"; chmod +x "$PREFIX/bin/shelly"`,
  headless: ['-c', '{prompt}'],
  copy: ['notes'],
};

export const textOf = (box: Box, name: string) =>
  existsSync(join(box.worktree, name)) ? readFileSync(join(box.worktree, name), 'utf8') : undefined;

/** Syncs, and gives what the command said if it failed. */
export async function sync(box: Box, ...flags: string[]) {
  const { exitCode, output } = await box.ai('sync', ...flags);
  return exitCode === 0 ? '' : output;
}

/**
 * What every engine that shares no file system with the host must pass. The world's settings name the engine. Each test
 * leaves the one sandbox running and in sync, and uses files of its own.
 */
export function remoteContract(world: World): () => Box {
  let box: Box;
  const succeeds = async (command: string, ...args: string[]) =>
    expect(await box.ai(command, ...args)).toMatchObject({ exitCode: 0 });

  beforeAll(async () => {
    world.configure({ tools: ['shelly'], agents: { shelly: SHELL_AGENT }, workspace: { setup: ['echo ran >built'] } });
    world.write(join(world.home, '.shelly/notes'), 'first\n');
    const repo = await world.repo({ 'a.txt': 'a\n', 'b.txt': 'b\n', '.gitignore': 'built\n.agents\n' });
    world.write(join(repo, '.agents/workspace/task.md'), 'the task\n');
    await makeSshKey(world, 'sign');
    await setGlobal(world, { 'gpg.format': 'ssh', 'user.signingKey': '~/.ssh/sign', 'commit.gpgSign': 'true' });
    box = await createBox(world, repo, 'work');
  }, 900_000);

  test('create gives the files, the history, the tasks and the setup, to a user who is not root', async () => {
    const script = 'id -un; id -u; cat built .agents/workspace/task.md; git log --format=%s main; git fsck 2>&1';
    expect(await box.sh(script)).toBe('devuser\n1000\nran\nthe task\nFirst commit');
    expect(textOf(box, 'built')).toBeUndefined();
    expect(await box.exec(['sh', '-c', 'cat; exit 3'], { input: 'in' })).toMatchObject({ exitCode: 3, stdout: 'in' });
    expect(await box.info()).toMatchObject({ state: 'running', sync: 'synced' });
  });

  test('its work is shown, rolled back and merged', async () => {
    await box.sh('echo first >reviewed.txt');
    await succeeds('checkpoint');
    await box.sh('echo second >reviewed.txt; git add reviewed.txt; git commit -qm Dropped');
    await succeeds('rollback');
    expect((await box.ai('diff', 'reviewed.txt')).stdout).toContain('+first');
    await box.sh('git add reviewed.txt; git commit -qm Reviewed');
    await world.git(box.repo, 'branch', 'landed', 'main');
    await succeeds('merge', '--into=landed', '--squash', '--uncommitted=leave');
    expect(await world.git(box.repo, 'show', 'landed:reviewed.txt')).toBe('first');
    await world.git(box.repo, 'branch', '-D', 'landed');
  });

  test('commits go both ways by themselves, signed and with their files, and a local edit stays', async () => {
    await box.host('echo local >local.txt');
    const made = await box.sh('echo out >out.txt; git add out.txt; git commit -qm Out; git log -1 --format="%H %G?"');
    await until(async () => made === `${await world.git(box.repo, 'rev-parse', 'work')} G`);
    expect(textOf(box, 'out.txt')).toBe('out\n');
    // The branch moves a moment before git's lock is let go.
    expect(await sync(box)).toBe('');
    await box.host('echo in >in.txt; git add in.txt; git rm -q b.txt; git commit -qm In');
    await until(async () => (await box.sh('git log -1 --format=%s')) === 'In');
    // So it does inside, a moment before the index follows.
    expect(await sync(box)).toBe('');
    expect(await box.sh('cat in.txt; git status --porcelain in.txt b.txt local.txt')).toBe('in');
    expect(textOf(box, 'local.txt')).toBe('local\n');
  });

  test('a file that both sides changed holds the branch until one is chosen', async () => {
    await box.host('echo mine >a.txt');
    await box.sh('echo theirs >a.txt; git commit -qm Theirs a.txt');
    expect(await sync(box)).toMatch(/both in the host's worktree and in the sandbox: a\.txt/);
    expect([textOf(box, 'a.txt'), await box.host('git log -1 --format=%s')]).toEqual([
      'mine\n',
      expect.not.stringMatching('Theirs'),
    ]);
    expect(await sync(box, '--keep', 'sandbox')).toBe('');
    expect(await box.host('cat a.txt ../replaced/*/a.txt; git log -1 --format=%s')).toBe('theirs\nmine\nTheirs');
  });

  test("an agent runs with the host's settings as they are now, and its log and commit come over", async () => {
    world.write(join(world.home, '.shelly/notes'), 'second\n');
    const run = await box.ai('agent', '-p', 'cat ~/.shelly/notes; git commit -q --allow-empty -m Agent; exit 4');
    expect(run).toMatchObject({ exitCode: 4, stdout: 'second\n' });
    expect(await box.ai('logs')).toMatchObject({ stdout: 'second\n' });
    await until(async () => (await box.host('git log -1 --format=%s')) === 'Agent');
  });

  test('the library runs commands, moves files and forwards a port', async () => {
    world.enter();
    const sandbox = await openSandbox({ repo: box.repo, branch: 'work' });
    const server = `require('http').createServer((_, out) => out.end('served')).listen(3000)`;
    const started = await sandbox.exec(['sh', '-c', 'node -e "$0" >/dev/null 2>&1 &', server]);
    expect(started.exitCode).toBe(0);
    const bytes = Buffer.alloc(1_000_000, 'ff00', 'hex');
    await sandbox.writeFile('/share/branch/sent/bytes', bytes);
    expect((await sandbox.readFile('/share/branch/sent/bytes')).equals(bytes)).toBe(true);
    const port = /:(\d+)/.exec((await box.ai('port', '3000')).stdout)?.[1];
    const get = () =>
      fetch(`http://127.0.0.1:${port}`).then(
        (response) => response.text(),
        () => '',
      );
    expect(await until(get)).toBe('served');
  });

  test('what would mount a folder of this machine is refused, and nothing is left', async () => {
    const folder = world.mkdir(join(world.root, 'data'));
    const kept = () =>
      ['sandboxes', 'folders']
        .map((name) => join(world.state, name))
        .filter(existsSync)
        .flatMap((path) => readdirSync(path));
    const before = kept();
    world.enter();
    await expect(createFolderSandbox({ folder })).rejects.toMatchObject({ code: 'NO_SHARED_FILES' });
    const run = await world.ai(['sandbox', 'run', '--', 'true'], { cwd: folder });
    expect(run.stderr).toMatch(/NO_SHARED_FILES.*shares no files.*Choose a local backend/s);
    world.configure({ profiles: { mounted: { policy: { mounts: [{ source: folder, target: '/mnt/data' }] } } } });
    const beside = await box.ai('exec', '--profile', 'mounted', '--', 'true');
    expect(beside.stderr).toMatch(/NO_SHARED_FILES/);
    const create = await world.ai(['sandbox', 'create', 'mounted', '--profile', 'mounted']);
    expect(create.stderr).toMatch(/POLICY_UNSUPPORTED: policy.mounts .* shares no files with this machine/);
    expect([kept(), readdirSync(folder), await world.git(box.repo, 'branch', '--list', 'mounted')]).toEqual([
      before,
      [],
      '',
    ]);
  });

  test('uncommitted work comes over for stop, and outlives it, rm and restore', async () => {
    await box.sh('echo draft >draft.txt; echo kept >~/kept; echo changed >built');
    await succeeds('stop');
    expect([textOf(box, 'draft.txt'), (await box.info()).state]).toEqual(['draft\n', 'stopped']);
    expect((await box.ai('rm')).stderr).toMatch(/uncommitted.*draft\.txt/);
    await succeeds('rm', '--force');
    await succeeds('restore');
    expect(await box.sh('cat draft.txt ~/kept built; echo ran >built')).toBe('draft\nkept\nchanged');
    expect(await sync(box)).toBe('');
  });

  return () => box;
}
