import { existsSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { mainEngines, oneEngine, until, useWorld, type World } from '../../support/index.ts';
import { makeGpgKey, makeSshKey, setGlobal, startSshAgent, stopGpg } from './keys.ts';

const COMMIT = 'git commit -q --allow-empty -m Work';
const shell = (world: World, branch: string) => (script: string, env?) =>
  world.ai(['sandbox', 'exec', branch, '--', 'sh', '-ec', script], { env });
const succeeded = { exitCode: 0 };

mainEngines('OpenPGP signing', (engine) => {
  const world = useWorld(engine);
  const inside = shell(world, 'work');
  afterAll(() => stopGpg(world));

  test('commits and tags are signed on the host, verify on both sides, and no secret key enters', async () => {
    const repo = await world.repo();
    const fingerprint = await makeGpgKey(world);
    await setGlobal(world, { 'commit.gpgSign': 'true', 'tag.gpgSign': 'true', 'user.signingKey': fingerprint });
    await world.ok('ai', ['sandbox', 'create', 'work']);

    const made = await inside(`${COMMIT}; git tag -m v1 v1; git verify-tag v1; git log -1 --format='%H %G? %GF'`);
    expect(made).toMatchObject({ exitCode: 0, stdout: expect.stringContaining(` G ${fingerprint}`) });
    await until(async () => made.stdout.startsWith(await world.git(repo, 'rev-parse', 'work')));
    await world.git(repo, 'verify-commit', 'work');
    expect(await inside('gpg --list-secret-keys')).toMatchObject({ exitCode: 0, stdout: '' });
  });
});

oneEngine('SSH signing', (engine) => {
  const world = useWorld(engine);
  const inside = shell(world, 'work');
  let repo: string;
  let key: Awaited<ReturnType<typeof makeSshKey>>;

  beforeAll(async () => {
    repo = await world.repo();
    key = await makeSshKey(world, 'sign');
    await setGlobal(world, { 'commit.gpgSign': 'true', 'gpg.format': 'ssh', 'user.signingKey': '~/.ssh/sign.pub' });
    await world.ok('ai', ['sandbox', 'create', 'work']);
  });

  test('a commit verifies inside, though the host has no allowed signers', async () => {
    expect(await inside(`${COMMIT}; git log -1 --format=%G?`)).toMatchObject({ exitCode: 0, stdout: 'G\n' });
  });

  test('another identity, and text that is no commit, are refused', async () => {
    const other = await inside('git -c user.email=boss@example.com commit --allow-empty -m Work');
    expect(other).toMatchObject({ exitCode: 128, stderr: expect.stringContaining('signs only as Test <test@') });
    const text = await inside('echo release > /tmp/t; "$(git config gpg.ssh.program)" -Y sign /tmp/t');
    expect(text).toMatchObject({ exitCode: 1, stderr: expect.stringContaining('only well-formed') });
  });

  test('the host runs no program that the sandbox put in a folder on its PATH', async () => {
    const ran = join(world.root, 'ran');
    const planted = `#!/bin/sh\ntouch ${ran}\n`;
    await inside(`mkdir -p env/bin; cd env/bin; printf '${planted}' | tee git > ssh-keygen; chmod +x *`);
    const worktree = await world.ok('ai', ['sandbox', 'path', 'work']);
    // As after activating a Python environment there. The broker and its keeper start from this shell too.
    const env = { PATH: `${worktree}/env/bin:env/bin:${world.env.PATH}` };
    await world.endBroker();
    const result = await world.ai(['sandbox', 'exec', 'work', '--', ...COMMIT.split(' ')], { env, cwd: worktree });
    expect(existsSync(ran)).toBe(false);
    expect(result).toMatchObject(succeeded);
    await inside('rm -r env');
  });

  test("a project's tests can commit in repositories of their own", async () => {
    const script = 'cd "$(mktemp -d)"; git init -q; git -c user.name=T -c user.email=t@t commit --allow-empty -m T';
    expect(await inside(script)).toMatchObject(succeeded);
  });

  test('a key that is out of reach stops the commit, until a client brings the new agent socket', async () => {
    const secret = readFileSync(key.path);
    rmSync(key.path);
    const before = (await inside('git rev-parse HEAD')).stdout;
    const failed = await inside(COMMIT, { SSH_AUTH_SOCK: join(world.root, 'before-reboot') });
    expect(failed).toMatchObject({
      exitCode: 128,
      stderr: expect.stringContaining("The host's signer (ssh-keygen) failed"),
    });
    expect((await inside('git rev-parse HEAD')).stdout).toBe(before);
    expect((await world.ai(['sandbox', 'ls'])).output).toContain("The host's signer (ssh-keygen) failed");

    const { env } = await startSshAgent(world, 'after-reboot', world.write(join(world.root, 'key'), secret, 0o600));
    expect(await inside(`${COMMIT}; git verify-commit HEAD`, env)).toMatchObject(succeeded);
    expect((await world.ai(['sandbox', 'ls'])).output).not.toContain('signer');
    world.write(key.path, secret, 0o600);
  });

  test('with git.sign = "merge", commits are unsigned until `sign`', async () => {
    world.configure({ git: { sign: 'merge' } });
    const later = shell(world, 'later');
    await world.ok('ai', ['sandbox', 'create', 'later']);
    expect((await later(`${COMMIT}; ${COMMIT}; echo a > a; git add a; git log --format=%G?`)).stdout).toBe('N\nN\nN\n');
    const call = `node /agent-infra/control/worker.cjs git-sign README.md`;
    expect((await later(call)).stderr).toContain('git.sign');

    const result = JSON.parse(await world.ok('ai', ['sandbox', 'sign', 'later', '--json']));
    expect(result).toMatchObject({ signed: 2, to: await world.git(repo, 'rev-parse', 'later') });
    expect((await later('git log --format=%G?; git status --short')).stdout).toBe('G\nG\nN\nA  a\n');
  });
});
