import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { oneEngine, until, useWorld } from '../../support/index.ts';
import { waitForShared } from '../../support/shell-agent.ts';
import { serve } from '../network/mocks.ts';
import { startForge, TOKEN, useSshServer } from './forge.ts';

const COMMIT = 'git commit -q --allow-empty -m';
const sha256 = (text) => createHash('sha256').update(text).digest('hex');

oneEngine('remotes', (engine) => {
  const world = useWorld(engine);
  const [origin, repo] = [join(world.root, 'origin.git'), join(world.root, 'clone')];
  let colleague: string;
  let forge: Awaited<ReturnType<typeof startForge>>;

  const inside = (script, branch = 'work') =>
    world.ai(['sandbox', 'exec', branch, '--', 'sh', '-ec', script], { cwd: repo });
  async function ok(script, branch?) {
    const result = await inside(script, branch);
    expect(result.exitCode, result.output).toBe(0);
    return result.stdout.trim();
  }
  async function refused(script, words, branch?) {
    const result = await inside(script, branch);
    expect(result.stderr).toContain(words);
    expect(result.output).not.toContain(TOKEN);
    expect(result.exitCode).not.toBe(0);
  }
  const upstream = (script) => world.ok('sh', ['-ec', script], { cwd: colleague });
  const create = (branch) => world.ok('ai', ['sandbox', 'create', branch], { cwd: repo });

  beforeAll(async () => {
    forge = await startForge(world);
    await world.ok('git', ['lfs', 'install', '--skip-repo']);
    colleague = await world.repo({
      '.gitattributes': '*.bin filter=lfs -text\n',
      text: 'first',
      'a.bin': 'old content',
    });
    await upstream(`
      git init -q --bare ${origin}; git -C ${origin} config uploadpack.allowFilter true
      git remote add origin ${forge.url}/origin.git
      echo second > text; echo new content > a.bin; git commit -qam Second
      echo third > text; git commit -qam Third; git push -q origin main`);
    await world.git(world.root, 'clone', '--filter=blob:none', `${forge.url}/origin.git`, repo);
    await world.git(repo, 'remote', 'add', 'token', `${forge.url.replace('//', `//ada:${TOKEN}@`)}/origin.git`);
    await world.git(repo, 'remote', 'add', 'ssh', `${await useSshServer(world)}:${origin}`);
    await create('work');
  });

  // The world removes only the sandboxes of repositories that it made.
  afterAll(() => world.ai(['sandbox', 'rm', '--all', '--force'], { cwd: repo }));

  test('remotes are listed without credentials, and only in the project', async () => {
    expect(await ok('git remote get-url token')).toBe(`${forge.url}/origin.git`);
    expect(await ok(`grep -rls ${TOKEN} /agent-infra/control /agent-infra/git ~ || true`)).toBe('');
    expect(await ok('cd "$(mktemp -d)"; git init -q; git remote')).toBe('');
  });

  test("a partial clone's missing files and old LFS content arrive when they are needed", async () => {
    // A project's options for Node must not reach the programs that fetch them.
    const broken = 'NODE_OPTIONS=--require=./missing.js';
    expect(await ok('git rev-list --objects --missing=print HEAD')).toContain('?');
    expect(await ok(`${broken} git show HEAD~2:text`)).toBe('first');
    expect(await ok(`cat a.bin; ${broken} git cat-file --filters HEAD~2:a.bin`)).toBe('new content\nold content');
  });

  test.each(['origin', 'ssh'])("fetch from %s moves none of the host's branches or tags", async (remote) => {
    const own = () => world.git(repo, 'for-each-ref', 'refs/heads', 'refs/tags');
    const before = await own();
    const tip = await upstream(
      `${COMMIT} ${remote}; git tag -m t t-${remote}; git push -q --tags origin main; git rev-parse HEAD`,
    );
    expect(await ok(`git fetch ${remote}; git rev-parse ${remote}/main t-${remote}^{}`)).toBe(`${tip}\n${tip}`);
    await ok(`git fetch ${remote} +main:main +main:refs/tags/made-inside`);
    expect(await world.git(repo, 'rev-parse', `${remote}/main`)).toBe(tip);
    expect(await own()).toBe(before);
  });

  test('a fetch inside is not overtaken by what the host fetches meanwhile, which follows it', async () => {
    const tip = await upstream(`${COMMIT} Both; git push -q origin main; git rev-parse HEAD`);
    // By its first `fetch` line, git has noted the refs that it will move.
    const hold = `case $line in fetch*) : > /share/common/held; ${waitForShared('go')};; esac`;
    const helper = `!while read -r line; do ${hold}; echo "$line"; done | node /agent-infra/control/worker.cjs git-remote`;
    const fetching = inside(`git -c 'alias.remote-agent-infra=${helper}' fetch origin; git rev-parse origin/main`);
    const [{ share }] = JSON.parse(await world.ok('ai', ['sandbox', 'ls', '--json'], { cwd: repo }));
    await until(() => existsSync(join(share.common, 'held')));
    await world.git(repo, 'fetch', '--no-tags', 'origin', 'main', 'main:refs/remotes/origin/extra');
    await world.ok('ai', ['sandbox', 'sync', 'work'], { cwd: repo });
    world.write(join(share.common, 'go'), '');
    expect(await fetching).toMatchObject({ exitCode: 0, stdout: `${tip}\n` });
    await until(async () => (await ok('git rev-parse origin/extra')) === tip);
  });

  test('pull, and a fetch of a pull request, work', async () => {
    await upstream(
      `echo pulled > text; git commit -qam Pull; git push -q origin main; ${COMMIT} PR; git push -q origin HEAD:refs/pull/1/head`,
    );
    expect(await ok('git pull -q --rebase origin main; cat text')).toBe('pulled');
    expect(await ok('git fetch origin pull/1/head; git log -1 --format=%s FETCH_HEAD')).toBe('PR');
  });

  test("only the host's remotes can be reached, at the host's URLs", async () => {
    await refused(`git -c remote.new.vcs=agent-infra -c remote.new.url=${origin} fetch new`, 'no remote "new"');
    await ok('git -c url./nowhere/.insteadOf=https:// fetch origin');
    await refused('git fetch --depth=1 origin', 'depth of history');
  });

  test("a failure on the host is shown in git's words", async () => {
    await world.git(repo, 'remote', 'set-url', 'token', `${forge.url.replace('//', `//${TOKEN}@`)}/origin.git`);
    await world.git(repo, 'config', 'credential.helper', '');
    await refused('git fetch token', 'terminal prompts disabled');
    await world.git(repo, 'config', '--unset', 'credential.helper');
  });

  test('a fetch that is interrupted inside ends on the host', async () => {
    const silent = await serve(() => {});
    await world.git(repo, 'remote', 'set-url', 'token', `http://127.0.0.1:${silent.port}/origin.git`);
    const client = world.spawnAi(['sandbox', 'exec', 'work', '--', 'git', 'fetch', 'token'], { cwd: repo });
    await until(() => silent.sockets.length > 0);
    client.kill();
    await until(() => silent.sockets[0].destroyed);
  });

  test('push and gh are off by default', async () => {
    await refused('git push origin work', 'git.push = true');
    expect(await ok('printenv GH_TOKEN || true')).toBe('');
  });

  test('with git.push, the own branch and its LFS content are pushed, and nothing else', async () => {
    world.configure({ git: { push: true } });
    await create('mine');
    const remoteRefs = () => world.git(origin, 'for-each-ref');
    const before = await remoteRefs();
    await ok('printf added > b.bin; git add b.bin; git commit -qm Add; git push --dry-run', 'mine');
    await refused('git push -f origin HEAD:main', 'only its own branch', 'mine');
    await refused('git push origin HEAD:refs/tags/v9', 'only its own branch', 'mine');
    expect(await remoteRefs()).toBe(before);

    const tip = await ok('git push -u origin mine >&2; git pull -q; git rev-parse @{upstream}', 'mine');
    expect(await world.git(origin, 'rev-parse', 'mine')).toBe(tip);
    expect(forge.lfs.get(sha256('added'))?.toString()).toBe('added');
    await refused('git push origin :mine', 'delete the branch from the host', 'mine');
  });

  test('what a forced push replaces stays on the host', async () => {
    await refused('git commit -q --amend -m Amended; git push', 'non-fast-forward', 'mine');
    await ok('git push --force-with-lease', 'mine');
    await upstream(`git fetch -q; git switch -q mine; ${COMMIT} Theirs; git push -q`);
    await refused('git push --force-with-lease', 'stale info', 'mine');
    await ok('git push --force', 'mine');
    expect(await world.git(repo, 'log', '-1', '--format=%s', 'origin/mine@{1}')).toBe('Theirs');
    expect(await world.git(origin, 'log', '-1', '--format=%s', 'mine')).toBe('Amended');
  });

  test('a sandbox that reads a copy of the history gets what it fetches', async () => {
    world.write(join(repo, '.env'), 'made-up secret');
    await world.git(repo, 'stash', '--include-untracked');
    await create('copied');
    await upstream('echo new > text; git commit -qam New; git push -q origin HEAD:refs/pull/2/head');
    expect(await ok('git fetch origin pull/2/head; git show FETCH_HEAD:text', 'copied')).toBe('new');
    await refused(`git show ${await world.git(repo, 'rev-parse', 'stash^3:.env')}`, 'fatal', 'copied');
  });

  test('with no network, only what a partial clone lacks is fetched', async () => {
    world.configure({ network: { mode: 'none' } });
    await create('offline');
    await refused('git fetch', 'network.mode', 'offline');
    await refused('git push', 'network.mode', 'offline');
    expect(await ok('git show HEAD~1:text', 'offline')).toBe('second');
  });
});
