import { once } from 'node:events';
import { existsSync, readdirSync, readFileSync, statSync, symlinkSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { createBox, ensureNodeImage, mainEngines, oneEngine, until, useWorld } from '../../support/index.ts';

const SECRET = 'made-up-5f1c9e';
const json = JSON.stringify;

function user(engine) {
  const world = useWorld(engine, { runtimes: [] });
  beforeAll(() => ensureNodeImage(engine));
  const cache = join(world.state, 'setup-cache');
  const entries = () =>
    (existsSync(cache) ? readdirSync(cache) : [])
      .flatMap((repo) => readdirSync(join(cache, repo)))
      .filter((name) => name[0] !== '.');
  const create = (cwd, ...args) => world.ai(['sandbox', 'create', ...args], { cwd });
  const project = (toml, files = {}) =>
    world.repo({ '.gitignore': 'node_modules\nout\n.env*\nlocal\n', '.agent-infra.toml': toml, ...files });
  /** Reads a file of a branch's worktree, as the host's editor would. */
  const read = async (cwd, branch, path) =>
    readFileSync(join(await world.ok('ai', ['sandbox', 'path', branch], { cwd }), path), 'utf8');
  const commit = async (repo, path, text) => {
    world.write(join(repo, path), text);
    await world.git(repo, 'add', '--force', path);
    await world.git(repo, 'commit', '-qm', `Change ${path}`);
  };
  return { world, cache, entries, create, project, read, commit };
}

/** Each run leaves a value of its own, so equal values show that a result was copied. */
const STAMP = 'mkdir -p node_modules; cat /proc/sys/kernel/random/uuid > node_modules/stamp';

mainEngines('the setup of an npm monorepo', (engine) => {
  const { world, cache, entries } = user(engine);
  let [repo, first, second] = [];

  beforeAll(async () => {
    const postinstall = `${STAMP}; bash -lc env > node_modules/seen; cat .env >> node_modules/seen; echo hi > ~/.tool; git config core.hooksPath .husky/_`;
    repo = await world.repo({
      '.gitignore': 'node_modules\n.env\n',
      'package.json': json({ workspaces: ['packages/*'], dependencies: { dep: 'file:dep-1.0.0.tgz' } }),
      'packages/lib/package.json': json({ name: 'lib', version: '1.0.0' }),
      'packages/lib/index.js': 'module.exports = "lib"',
      'packages/app/package.json': json({ name: 'app', dependencies: { lib: '*', dep: 'file:../../dep-2.0.0.tgz' } }),
    });
    for (const version of ['1.0.0', '2.0.0']) {
      world.write(join(world.root, 'package/package.json'), json({ name: 'dep', version }));
      await world.ok('tar', ['-czf', `dep-${version}.tgz`, '-C', world.root, 'package']);
    }
    const manifest = JSON.parse(readFileSync(join(repo, 'package.json'), 'utf8'));
    world.write(join(repo, 'package.json'), json({ ...manifest, scripts: { postinstall } }));
    await world.ok('npm', ['install', '--package-lock-only', '--offline', '--ignore-scripts', '--no-audit']);
    await world.ok('sh', ['-c', 'git add -A && git commit -qm Lock']);
    world.write(join(repo, '.env'), 'FILE=copied-77ab');
    world.configure({ workspace: { copy: ['.env'] }, env: { MODE: 'literal-42cd', KEY: { from_host: 'HOST_KEY' } } });
    world.env.HOST_KEY = SECRET;
    [first, second] = await Promise.all(['a', 'b'].map((branch) => createBox(world, repo, branch)));
    delete world.env.HOST_KEY;
  });

  test('runs once for parallel creates, and each gets all of it', async () => {
    const look = `cat node_modules/stamp ~/.tool; git config core.hooksPath; git status --short
      node -p 'require("dep/package.json").version'; cd packages/app; node -p 'require("lib") + require("dep/package.json").version'`;
    const seen = await first.sh(look);
    expect(seen).toMatch(/^[\w-]{36}\nhi\n\.husky\/_\n1\.0\.0\nlib2\.0\.0$/);
    expect(await second.sh(look)).toBe(seen);
    expect(entries()).toHaveLength(1);
  });

  test("one sandbox's writes reach neither the other nor the cache", async () => {
    for (const box of [first, second]) {
      await box.sh(`echo own-${box.branch} >> node_modules/stamp`);
      expect(await box.host('tail -n +2 node_modules/stamp; find node_modules -type f -links +1')).toBe(
        `own-${box.branch}`,
      );
    }
    expect((await world.run('grep', ['-r', 'own-', cache])).stdout).toBe('');
  });

  test('a later create takes a copy that was made ahead, and the next is made', async () => {
    const ready = join(cache, readdirSync(cache)[0], entries()[0], 'ready-1/workspace/node_modules/stamp');
    const inode = () => statSync(ready, { throwIfNoEntry: false })?.ino;
    const made = await until(inode);
    const third = await createBox(world, repo, 'c');
    expect(statSync(join(third.worktree, 'node_modules/stamp')).ino).toBe(made);
    expect(
      await third.sh('tail -n +2 node_modules/stamp; cat ~/.tool; ls -A . ~ | grep -c setup || true; git status -s'),
    ).toBe('hi\n0');
    await third.sh('git clean -fdxq; test ! -e node_modules');
    await until(inode);
  });

  test('files and variables are inside and not in the cache, and a passed value is stored nowhere', async () => {
    expect(await first.sh('echo "$MODE $KEY $(cat .env)"')).toBe(`literal-42cd ${SECRET} FILE=copied-77ab`);
    expect((await world.run('grep', ['-rl', 'npm_lifecycle_event', cache])).stdout).toContain('node_modules/seen');
    expect((await world.run('grep', ['-rlE', 'copied-77ab|literal-42cd', cache])).stdout).toBe('');
    expect((await world.run('grep', ['-rls', SECRET, world.root])).stdout).toBe('');
    if (engine.backend === 'bubblewrap') return;
    const label = `label=agent-infra.sandbox=${basename(dirname(first.worktree))}`;
    const container = await world.ok(engine.backend, ['ps', '--quiet', '--filter', label]);
    // As an attached editor looks for its variables.
    const probe = ['exec', container, 'bash', '-lc', 'echo "$MODE $KEY"'];
    expect(await world.ok(engine.backend, probe)).toBe(`literal-42cd ${SECRET}`);
    expect(await first.sh(`MODE=own bash -lc 'echo $MODE'`)).toBe('own');
    expect(await world.ok(engine.backend, ['inspect', container])).not.toContain(SECRET);
  });
});

oneEngine('the setup cache', (engine) => {
  const { world, entries, create, project, read, commit } = user(engine);

  test('follows the inputs, and is kept from other repositories and from unmerged commits', async () => {
    const toml = 'workspace.setup = ["sh install.sh"]';
    const files = { 'install.sh': `${STAMP}; . ./more.sh`, 'more.sh': '' };
    const [repo, other] = [await project(toml, files), await project(toml, files)];
    const stamp = async (cwd, branch, ...args) => {
      expect((await create(cwd, branch, ...args)).exitCode).toBe(0);
      return read(cwd, branch, 'node_modules/stamp');
    };
    await world.git(repo, 'switch', '-qc', 'unmerged');
    await commit(repo, 'more.sh', 'echo planted >> node_modules/stamp');
    await world.git(repo, 'switch', '-q', 'main');
    expect(await stamp(repo, 'unmerged')).toContain('planted');
    const filled = await stamp(repo, 'one');
    expect(filled).not.toContain('planted');

    await commit(repo, 'README.md', 'no input');
    world.configure({ network: { mode: 'none' } });
    expect(await stamp(repo, 'two')).toBe(filled);
    world.configure({ network: { mode: 'allowlist' } });
    expect(await stamp(other, 'one')).not.toBe(filled);
    await commit(repo, 'install.sh', STAMP);
    expect(await stamp(repo, 'three')).not.toBe(filled);
  });

  test('never gives one commit what was built from another', async () => {
    const repo = await project('workspace.setup = ["mkdir out; cat src/* > out/built"]', { 'src/a': 'old' });
    await create(repo, 'one');
    await commit(repo, 'src/a', 'new');
    await create(repo, 'two');
    expect(await read(repo, 'two', 'out/built')).toBe('new');
  });

  test('keeps within its size, and prune reports and frees it', async () => {
    world.configure({ workspace: { cache_size: '1m' } });
    const repo = await project(
      'workspace.setup = ["mkdir node_modules; head -c $(cat size) /dev/zero > node_modules/x"]',
    );
    await commit(repo, 'size', '2000000');
    expect((await create(repo, 'huge')).stderr).toContain('larger than workspace.cache_size');
    await commit(repo, 'size', '1010000');
    await create(repo, 'fits');
    expect(entries()).toHaveLength(1);
    const { pruned } = JSON.parse(await world.ok('ai', ['sandbox', 'prune', '--json']));
    expect(pruned.find(({ kind }) => kind === 'setup-cache').bytes).toBeGreaterThan(1_000_000);
    expect(entries()).toEqual([]);
    expect(await read(repo, 'fits', 'node_modules/x')).toHaveLength(1_010_000);
  });
});

oneEngine('a setup that does not finish', (engine) => {
  const { world, entries, create, project, read } = user(engine);
  const ls = (cwd) => world.ok('ai', ['sandbox', 'ls', '--json'], { cwd });

  test('keeps the sandbox, shows the end of the log, caches nothing and runs again', async () => {
    const cwd = await project(
      `[workspace]\nsetup = ["seq 100; ${STAMP}; test -e ~/mended"]\nafter_setup = ["echo $MODE > out"]\n[env]\nMODE = 7`,
    );
    const failed = await create(cwd, 'box');
    expect(failed.exitCode).not.toBe(0);
    expect(failed.stderr).toMatch(/SETUP_FAILED.*exit code 1\.\n {2}81\n[\d\s]*100\n.*ai sandbox setup box/);
    expect(await ls(cwd)).toContain('The setup has not finished');
    await world.ok('ai', ['sandbox', 'exec', 'box', '--', 'sh', '-c', 'touch ~/mended'], { cwd });
    await world.ok('ai', ['sandbox', 'setup', 'box'], { cwd });
    expect(await read(cwd, 'box', 'out')).toBe('7\n');
    expect(await ls(cwd)).not.toContain('has not finished');
    expect(entries()).toEqual([]);
  });

  test.each(['SIGINT', 'SIGKILL'])('is kept after %s', async (signal) => {
    const cwd = await project(`workspace.setup = ["${STAMP}; echo begun; sleep 600"]`);
    const child = world.spawnAi(['sandbox', 'create', 'box'], { cwd });
    let output = '';
    child.stderr.on('data', (chunk) => {
      output += chunk;
    });
    await until(() => /^ *begun$/m.test(output));
    child.kill(signal);
    await once(child, 'exit');
    await world.ok('ai', ['sandbox', 'exec', 'box', '--', 'test', '-s', 'node_modules/stamp'], { cwd });
    expect(await ls(cwd)).toContain('The setup has not finished');
    expect(entries()).toEqual([]);
  });

  test('passes over a detected command whose program is missing', async () => {
    const cwd = await project('', { 'web/package.json': '{}', 'web/bun.lock': '' });
    const PATH = world.env.PATH.split(':').filter((folder) => !existsSync(join(folder, 'bun')));
    const { stderr } = await world.ai(['sandbox', 'create', 'box'], { cwd, env: { PATH: PATH.join(':') } });
    expect(stderr).toContain('Skipped `cd web && bun install --frozen-lockfile`: the sandbox has no bun');
    expect(await ls(cwd)).not.toContain('has not finished');
  });

  test('is only a notice where it was detected, and is skipped with no network', async () => {
    const cwd = await project('profiles.off.network.mode = "none"', {
      ...{ 'package.json': '{', 'package-lock.json': '' },
      'web/package.json': json({ scripts: { postinstall: 'echo ran > out' } }),
      'web/package-lock.json': json({ lockfileVersion: 3, packages: { '': {} } }),
    });
    expect(await create(cwd, 'broken')).toMatchObject({
      exitCode: 0,
      stderr: expect.stringContaining('`npm ci --no-audit --no-fund` failed'),
    });
    expect(await read(cwd, 'broken', 'web/out')).toBe('ran\n');
    expect((await create(cwd, 'off', '--profile', 'off')).stderr).toMatch(/Skipped `npm ci.*network.mode is "none"/);
  });
});

oneEngine('ignored files and host variables', (engine) => {
  const { world, cache, create, project, read } = user(engine);

  test('stay out by default, with a word about .env', async () => {
    const repo = await project('');
    world.write(join(repo, '.env'), SECRET);
    expect((await create(repo, 'box')).stderr).toContain('Left out .env.');
    await expect(read(repo, 'box', '.env')).rejects.toThrow('ENOENT');
    expect(existsSync(cache)).toBe(false);
  });

  test('come once trusted, through no link, and only where the branch ignores them', async () => {
    const repo = await project('workspace.copy = ["**/.env", "local/", "notes"]\nenv.KEY.from_host = "HOST_KEY"');
    await world.ok('sh', ['-c', 'echo /later >> .gitignore'], { cwd: repo });
    world.configure({ workspace: { copy: ['later'] } });
    for (const path of ['.env', 'apps/é x/.env', 'node_modules/a/.env', 'notes', 'later'])
      world.write(join(repo, path), path);
    world.write(join(repo, 'local/run'), 'true', 0o700);
    symlinkSync(world.write(join(world.home, 'private'), SECRET), join(repo, 'local/link'));
    expect((await create(repo, 'box')).stderr).toMatch(/UNTRUSTED_CONFIG[\s\S]*workspace\.copy[\s\S]*env\.KEY/);
    await world.ok('ai', ['sandbox', 'trust'], { cwd: repo });
    const { stderr } = await create(repo, 'box');
    for (const words of ['local/link: only regular', 'notes: only files that', 'later: not ignored', 'HOST_KEY, which'])
      expect(stderr).toContain(words);
    const script = 'local/run && echo "$KEY" && git ls-files -z --others';
    const options = { cwd: repo, env: { HOST_KEY: SECRET } };
    expect(await world.ok('ai', ['sandbox', 'exec', 'box', '--', 'sh', '-c', script], options)).toBe(
      `${SECRET}\n.env\0apps/é x/.env\0local/run\0`,
    );
  });
});
