import { once } from 'node:events';
import { existsSync, readdirSync, readFileSync, symlinkSync, watch } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { beforeAll, expect, onTestFinished, test } from 'vitest';
import { type Box, checkout, createBox, mainEngines, makeWorld, oneEngine, until, useWorld } from '../support/index.ts';

const left = (world) => readdirSync(join(world.state, 'folders'));

/** Starts a script that runs until its input ends. */
async function hold(world, args, script = '', cwd = undefined) {
  const child = world.spawnAi(['sandbox', ...args, '--', 'sh', '-c', `echo up; read line; ${script}`], { cwd });
  const exited = once(child, 'exit').then(([code]) => code);
  await Promise.race([once(child.stdout, 'data'), exited.then(() => Promise.reject(new Error(child.stderr.read())))]);
  return { child, exited };
}

mainEngines('run', (engine) => {
  const world = useWorld(engine);

  test('changes the folder but not git or the settings, under a policy, and leaves nothing', async () => {
    const repo = await world.repo();
    await world.git(world.mkdir(join(repo, 'vendor/lib')), 'init', '--quiet');
    const data = world.mkdir(join(world.root, 'data'));
    world.write(join(data, 'set.txt'), 'rows\n');
    world.configure({
      policy: { mounts: [{ source: data, target: '/data' }], read_only_root: true, env_allowlist: ['SHOWN'] },
    });
    const script = `
      cat > made.txt; cat /data/set.txt; echo "$SHOWN-$HIDDEN"; git log --format=%s; grep -c : /proc/net/dev
      for path in .git/hooks/x vendor/lib/.git/x .agent-infra.toml /data/x /var/lib/x; do (: > $path) 2>/dev/null && echo wrote $path; done
      mv .git moved 2>/dev/null; rmdir .agent-infra.toml 2>/dev/null; git init -q fresh; : > /tmp/x; exit 7`;
    const env = { SHOWN: 'yes', HIDDEN: 'no' };
    const result = await world.ai(['sandbox', 'run', '--', 'sh', '-c', script], { input: 'piped', env });
    expect(result, result.stderr).toMatchObject({ exitCode: 7, stdout: 'rows\nyes-\nFirst commit\n1\n' });
    expect(readFileSync(join(repo, 'made.txt'), 'utf8')).toBe('piped');
    expect(readdirSync(repo).sort()).toEqual(['.git', 'README.md', 'fresh', 'made.txt', 'vendor']);
    expect(readdirSync(join(repo, 'fresh'))).toEqual(['.git.untrusted']);
    expect(readdirSync(join(repo, 'vendor/lib'))).toEqual(['.git']);
    expect(result.stderr).toContain('.git.untrusted');
    expect(left(world)).toEqual([]);
    if (engine.backend !== 'bubblewrap')
      expect(await world.ok(engine.backend, ['ps', '--all', '--format={{.Names}}', `--filter=volume=${repo}`])).toBe(
        '',
      );
  });
});

oneEngine('run', (engine) => {
  const world = useWorld(engine);
  const folder = world.mkdir(join(world.root, 'plain'));
  const run = (...args) => world.ai(['sandbox', 'run', ...args], { cwd: folder });

  test("exits with 124 on a time-out, 125 on our failure, 2 on misuse and the shell's codes otherwise", async () => {
    expect((await run('--timeout', '0.2', 'sleep', '600')).exitCode).toBe(124);
    expect((await run('no-such-program')).exitCode).toBe(127);
    expect((await run()).exitCode).toBe(2);
    expect((await run('--profile', 'unknown', 'true')).exitCode).toBe(125);
    const home = await world.ai(['sandbox', 'run', 'true'], { cwd: world.home });
    expect(home).toMatchObject({ exitCode: 125, stderr: expect.stringContaining('state folder') });
    expect([...left(world), ...readdirSync(folder)]).toEqual([]);
  });

  test('cannot change what git includes or runs as a hook, nor this package, wherever in the folder they are', async () => {
    const files = ['conf/shared', '.husky/pre-push', 'tools/hooks/check', 'tools/other'];
    const cwd = await world.repo(Object.fromEntries(files.map((file) => [file, '# mine\n'])), 'hooked');
    for (const path of ['../conf/shared', '../absent', '../linked'])
      await world.git(cwd, 'config', '--add', 'include.path', path);
    await world.git(cwd, 'config', 'core.hooksPath', '.husky/_');
    symlinkSync('conf/shared', join(cwd, 'linked'));
    symlinkSync('../../tools/hooks/check', join(world.mkdir(join(cwd, '.git/hooks')), 'pre-commit'));
    const installed = 'node_modules/agent-infra';
    const parts = ['bin', 'dist', 'templates', 'package.json'].map((part) =>
      join(engine.packageRoot ?? checkout, part),
    );
    await world.ok('cp', ['-R', ...parts, world.mkdir(join(cwd, installed))]);
    const script = `exec 2>/dev/null
      for path in ${files.join(' ')} ${installed}/dist/x node_modules/x; do (echo '#' >> $path) && echo $path; done
      for path in conf .husky tools tools/hooks node_modules; do mv $path moved && echo $path; done
      rm linked; echo '#' | tee absent > linked`;
    const result = await world.run('node', [`${installed}/bin/ai.js`, 'sandbox', 'run', 'sh', '-c', script], { cwd });
    expect(result.stdout, result.stderr).toBe('tools/other\nnode_modules/x\n');
    expect(readdirSync(cwd).filter((name) => /absent|linked/.test(name))).toEqual([
      'absent.untrusted',
      'linked.untrusted',
    ]);
    const inGit = await world.ai(['sandbox', 'run', 'true'], { cwd: join(cwd, '.git/hooks') });
    expect(inGit).toMatchObject({ exitCode: 125, stderr: expect.stringContaining('is in a git directory') });
  });

  test('one that is interrupted or killed as it starts leaves nothing', async () => {
    for (const signal of ['SIGTERM', 'SIGKILL']) {
      await world.endBroker();
      const watcher = watch(folder);
      const child = world.spawnAi(['sandbox', 'run', 'cat'], { cwd: folder });
      await once(watcher, 'change').finally(() => watcher.close());
      child.kill(signal);
      await once(child, 'exit');
      if (signal === 'SIGKILL') await until(() => left(world).length === 0);
      expect([...left(world), ...readdirSync(folder)]).toEqual([]);
    }
  });

  test('gets none of the files that the shell holds open, not even its input', async () => {
    const held = world.write(join(world.root, 'held.txt'), 'mine\n');
    const script = 'cat /dev/stdin; echo changed > /proc/self/fd/0; echo changed > /proc/self/fd/99; true';
    const line = 'ai sandbox run -- sh -c "$1" < "$0" 99>> "$0"';
    expect((await world.run('bash', ['-c', line, held, script], { cwd: folder })).stdout).toBe('mine\n');
    expect(readFileSync(held, 'utf8')).toBe('mine\n');
  });

  test('one that is interrupted cleans up, and leaves another over the same folder protected', async () => {
    const first = await hold(world, ['run'], '', folder);
    const second = await hold(world, ['run'], '! mkdir -p .git/hooks && ! touch .agent-infra.toml/x', folder);
    first.child.kill('SIGINT');
    expect(await first.exited).toBe(130);
    expect(left(world)).toHaveLength(1);
    second.child.stdin.end();
    expect(await second.exited).toBe(0);
    expect([...left(world), ...readdirSync(folder)]).toEqual([]);
  });

  test.each(['none', 'allowlist'])('one whose owner is killed goes by itself (network: %s)', async (mode) => {
    await world.endBroker();
    const { child } = await hold(world, ['run', '--network', mode], '', folder);
    child.kill('SIGKILL');
    await until(() => left(world).length === 0);
    expect(readdirSync(folder)).toEqual([]);
  });

  test('prune spares one that is in use, and removes one that nobody was left to remove', async () => {
    const { child, exited } = await hold(world, ['run', '--network', 'allowlist'], '', folder);
    const prune = async () =>
      JSON.parse(await world.ok('ai', ['sandbox', 'prune', '--json'])).pruned.map(({ kind }) => kind);
    expect((await prune()).filter((kind) => kind === 'ownerless' || kind === 'instance')).toEqual([]);
    await until(() => world.brokerPids().length === 2);
    // Held still, or each would start another broker or keeper.
    for (const pid of [child.pid, ...world.brokerPids()]) process.kill(pid, 'SIGSTOP');
    await world.endBroker();
    child.kill('SIGKILL');
    await exited;
    expect(await prune()).toContain('ownerless');
    expect([...left(world), ...readdirSync(folder)]).toEqual([]);
  });

  test("has the network that a profile asks for, once the folder's file is trusted", async () => {
    const server = createServer((_, response) => response.end('served')).listen(0, '127.0.0.1');
    onTestFinished(() => void server.close());
    await once(server, 'listening');
    const { port } = server.address() as { port: number };
    const cwd = world.mkdir(join(world.root, 'configured'));
    world.write(
      join(cwd, '.agent-infra.toml'),
      `network.host_ports = [${port}]\n[profiles.online]\nnetwork.mode = "allowlist"`,
    );
    const fetching = [
      'node',
      '-e',
      `fetch('http://127.0.0.1:${port}').then((r) => r.text()).catch(() => 'none').then(console.log)`,
    ];
    const ai = (...args) => world.ai(['sandbox', ...args], { cwd });
    expect(await ai('run', 'true')).toMatchObject({
      exitCode: 125,
      stderr: expect.stringContaining('ai sandbox trust'),
    });
    await ai('trust');
    expect((await ai('run', ...fetching)).stdout).toBe('none\n');
    expect((await ai('run', '--profile', 'online', ...fetching)).stdout).toBe('served\n');
  });
});

oneEngine('exec --profile', (engine) => {
  const world = useWorld(engine, {
    profiles: {
      review: { policy: { read_only_workspace: true }, env: { ROLE: 'review' } },
      fix: { network: { mode: 'none' } },
    },
  });
  let box: Box;
  beforeAll(async () => {
    world.write(join(world.root, 'data/set.txt'), 'rows\n');
    const mounts = [{ source: join(world.root, 'data'), target: '/data' }];
    world.configure({ policy: { mounts, command_timeout: 600 } });
    box = await createBox(world, await world.repo(), 'x');
  });

  test("the branch's own sandbox has the policy's mounts", async () => {
    expect(await box.sh('cat /data/set.txt; ! touch /data/x')).toBe('rows');
  });

  test('sees the same worktree and git under the other policy', async () => {
    await box.sh('echo draft > draft.txt');
    const script = 'echo $ROLE; git status --short; ! touch other.txt && ! git add draft.txt';
    const result = await box.ai('exec', '--profile', 'review', 'sh', '-c', script);
    expect(result, result.stderr).toMatchObject({ exitCode: 0, stdout: 'review\n?? draft.txt\n' });
  });

  test('its commits reach the host', async () => {
    await box.ai('exec', '--profile', 'fix', 'git', 'commit', '--allow-empty', '-m', 'Under a profile');
    await until(async () => (await world.git(box.repo, 'log', '-1', '--format=%s', 'x')) === 'Under a profile');
    expect(left(world)).toEqual([]);
  });

  test("ends when the branch's sandbox is stopped", async () => {
    const { exited } = await hold(world, ['exec', 'x', '--profile', 'fix']);
    await box.ai('stop');
    expect(left(world)).toEqual([]);
    expect(await exited).toBe(125);
  });
});

test.runIf(process.platform === 'linux')('the host backend runs only where the user names it', async () => {
  const world = makeWorld();
  onTestFinished(() => world.cleanup());
  const repo = await world.repo();
  const ai = (...args) => world.ai(['sandbox', ...args]);
  const bystander = world.spawn('cat', []);

  const ran = await ai('run', '--backend', 'host', 'sh', '-c', 'pwd -P; setsid sleep 600 >/dev/null 2>&1 & echo $!');
  const [folder, daemon] = ran.stdout.split('\n');
  expect([folder, ran.stderr]).toEqual([repo, expect.stringContaining('isolates nothing')]);
  expect(existsSync(`/proc/${daemon}`) && readFileSync(`/proc/${daemon}/cmdline`, 'utf8')).toBeFalsy();
  expect((await ai('run', '--backend', 'host', '--network', 'none', 'true')).stderr).toContain(
    'cannot be applied on host',
  );

  const box = await createBox(world, repo, 'x', '--backend', 'host');
  await box.sh('git commit -q --allow-empty -m Unconfined; touch draft.txt');
  expect(await world.git(repo, 'log', '-1', '--format=%s', 'x')).toBe('Unconfined');
  expect((await box.ai('checkpoint')).stderr).toContain('has no checkpoints');
  expect((await box.ai('stop')).exitCode).toBe(0);
  expect((await box.ai('rm')).stderr).toContain('draft.txt');
  await box.sh('rm draft.txt');
  expect((await box.ai('rm')).exitCode).toBe(0);
  expect([bystander.exitCode, bystander.signalCode]).toEqual([null, null]);

  world.write(join(repo, '.agent-infra.toml'), 'backend = "host"');
  await ai('trust');
  expect(await ai('run', 'true')).toMatchObject({
    exitCode: 125,
    stderr: expect.stringContaining('cannot be set by a repository'),
  });
});
