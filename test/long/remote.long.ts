import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, onTestFinished, test } from 'vitest';
import { gatewayUrl } from '../../lib/sandbox/credentials/providers.ts';
import { commit, expectRoundTrip, failure, sh } from '../field/helpers.ts';
import { startVendors } from '../sandbox/credentials/mocks.ts';
import { sync, textOf } from '../sandbox/remote/contract.ts';
import { type Box, createBox, oneEngine, type TestEngine, until } from '../support/index.ts';
import { FINAL_ANSWER, startModelServer, taskPrompt } from '../support/model-server.ts';
import { SH_AGENT } from '../support/shell-agent.ts';
import { useSshWorld } from '../support/ssh-docker.ts';

const vendors = await startVendors();
const overSsh = (title: string, suite: (engine: TestEngine) => void) =>
  oneEngine(`over SSH, ${title}`, suite, ['docker']);
const LONG = { timeoutMs: 180_000 };

overSsh('files', (engine) => {
  const { world } = useSshWorld(engine);
  let repo: string;
  let box: Box;
  beforeAll(async () => {
    repo = await world.repo({ 'a.txt': 'a\n', 'dir/x': 'x\n', '.gitignore': '*.env\n' });
    box = await createBox(world, repo, 'work');
  });

  test('modes, links, odd names and a folder that becomes a file come over, and a nested repository does not', async () => {
    await box.sh(String.raw`rm -r dir; echo file >dir; ln -s /etc link; echo x >"$(printf 'caf\351\n.sh')"; chmod +x caf*
      git add -A; git commit -qm Odd; mkfifo pipe; git init -q nested; echo y >nested/y`);
    expect(await sync(box)).toBe('');
    expect(await box.host('cat dir; readlink link; test -x caf*; test ! -e nested; git status --porcelain')).toBe(
      'file\n/etc',
    );
    await box.sh('rm -rf pipe nested');
  });

  test('an ignored file is overwritten on neither side', async () => {
    await box.host('echo host >one.env');
    await box.sh('echo inside >one.env; git add -f one.env; git commit -qm One');
    expect(await sync(box)).toContain('one.env');
    expect(textOf(box, 'one.env')).toBe('host\n');
    expect(await sync(box, '--keep', 'sandbox')).toBe('');
    await box.sh('echo inside >two.env');
    await box.host('echo host >two.env; git add -f two.env; git commit -qm Two');
    expect(await sync(box)).toContain('two.env');
    expect(await box.sh('cat two.env; git log -1 --format=%s')).toBe('inside\nOne');
    expect(await sync(box, '--keep', 'host')).toBe('');
    expect(await box.sh('cat two.env; git log -1 --format=%s')).toBe('host\nTwo');
    expect(await box.host('cat ../replaced/*-sandbox/two.env')).toBe('inside');
  });

  test('a `.git` in any spelling does not come over, and neither does a file through a link', async () => {
    await box.sh('mkdir -p odd/.GIT odd/git~1; echo x | tee odd/.GIT/config odd/git~1/config odd/plain; ln -s .. up');
    expect([await sync(box), await box.host('ls -A odd')]).toEqual(['', 'plain']);
    await box.sh(
      String.raw`rm up; mkdir up "$(printf 'odd/.g\342\200\214it')"; echo x | tee up/out; for d in odd/.g*t; do echo x >"$d/config"; done`,
    );
    expect(await sync(box)).toContain('.git');
    await box.sh('rm -r odd');
    expect([await sync(box), textOf(box, 'up/out'), textOf(box, '../out')]).toEqual(['', 'x\n', undefined]);
    await box.sh('rm -r up');
  });

  test("a file of the host's ignored nested repository is a clash", async () => {
    await box.host('git init -q own.env; echo mine >own.env/f');
    await box.sh('mkdir own.env; echo theirs >own.env/f; git add -f own.env; git commit -qm Own');
    expect([await sync(box), textOf(box, 'own.env/f')]).toEqual([expect.stringContaining('own.env/f'), 'mine\n']);
    expect(await sync(box, '--keep', 'sandbox')).toBe('');
    expect(await box.host('cat own.env/f ../replaced/*/own.env/f; rm -rf own.env/.git')).toBe('theirs\nmine');
  });

  test('`git restore` on the host settles a clash', async () => {
    await box.host('echo mine >a.txt');
    await box.sh('echo theirs >a.txt; git commit -qam Theirs');
    expect(await sync(box)).toContain('a.txt');
    await box.host('git restore a.txt');
    expect([await sync(box), textOf(box, 'a.txt')]).toEqual(['', 'theirs\n']);
  });

  test('commits on both sides to one file are merged inside', async () => {
    await box.sh('seq 9 >list; git add list; git commit -qm List');
    await box.ai('stop');
    await box.host('sed -i s/1/host/ list; git commit -qam Host');
    await box.sh('git log -1 --format=%s | grep Host; git reset -q --hard HEAD~');
    expect(await sync(box)).toBe('');
    await box.sh('git switch -qc side; sed -i s/9/inside/ list; git commit -qam Inside');
    await box.ai('sync');
    await box.host('git show HEAD:list | sed s/1/host/ >list; git commit -qam Again');
    await box.sh('git switch -qC work');
    expect(await sync(box)).toContain('moved both on the host and in the sandbox');
    await box.sh('git merge -q --no-edit host/work');
    expect(await sync(box)).toBe('');
    expect(await box.host('git status --porcelain; sed -n "1p;9p" list')).toBe('host\ninside');
  });

  test("the host's other branches arrive, and its stashes never do", async () => {
    await sh(world, repo, `echo secret >hidden.env; git stash -qa; ${commit('later')}`);
    await until(async () => (await box.sh('git log -1 --format=%s main')) === 'later');
    const secret = await world.git(repo, 'rev-parse', 'stash^3:hidden.env');
    expect((await box.exec(['git', 'cat-file', '-e', secret])).exitCode).not.toBe(0);
  });

  test('diff, checkpoint, rollback and merge see uncommitted work', async () => {
    const own = await createBox(world, repo, 'reviewed');
    await own.sh('echo draft >draft');
    expect((await own.ai('diff')).stdout).toContain('+draft');
    expect(await own.ai('checkpoint')).toMatchObject({ exitCode: 0 });
    await own.sh(`rm draft; ${commit('regret')}`);
    expect(await own.ai('rollback')).toMatchObject({ exitCode: 0 });
    expect([textOf(own, 'draft'), textOf(own, 'regret')]).toEqual(['draft\n', undefined]);
    expect(await own.ai('merge', '--uncommitted=include', '--check', 'test -e draft')).toMatchObject({ exitCode: 0 });
    expect(await sh(world, repo, 'cat draft')).toBe('draft');
  });

  test('a submodule, LFS files and CRLF come as the host has them', async () => {
    await world.ok('git', ['lfs', 'install', '--skip-repo']);
    const library = await world.repo({ 'lib.txt': 'lib\n' });
    const attributes = '*.bin filter=lfs -text\n*.bat eol=crlf\n';
    const project = await world.repo({ '.gitattributes': attributes, 'big.bin': 'large\n', 'run.bat': 'go\r\n' });
    await sh(world, project, `git -c protocol.file.allow=always submodule -q add ${library} sub; git commit -qm Sub`);
    const own = await createBox(world, project, 'mixed');
    expect(await own.sh('cat run.bat big.bin sub/lib.txt; git status --porcelain')).toBe('go\r\nlarge\nlib');
    await expectRoundTrip(own);
    await own.sh(`echo larger >big.bin; (cd sub; ${commit('deep')}); git commit -qam Both`);
    expect(await sync(own)).toBe('');
    expect(await own.host('cat big.bin sub/deep; git show HEAD:big.bin | git lfs smudge')).toBe('larger\ndeep\nlarger');
    await sh(world, project, 'git -C sub cat-file -e $(git rev-parse mixed:sub)');
  });

  test('a sparse checkout of a SHA-256 repository works, through a rename of its branch', async () => {
    const project = world.mkdir(join(world.root, 'sparse'));
    await sh(
      world,
      project,
      `git init -q --object-format=sha256; mkdir in out; ${commit('in/a')}; ${commit('out/b')}; git sparse-checkout set in`,
    );
    const own = await createBox(world, project, 'before');
    expect(await own.sh('ls; git status --porcelain')).toBe('in');
    await expectRoundTrip(own);
    await world.git(project, 'branch', '-m', 'before', 'after');
    const ai = (...args: string[]) => world.ok('ai', ['sandbox', ...args], { cwd: project });
    await ai('exec', 'after', '--', 'sh', '-ec', commit('renamed'));
    await ai('rm', 'after');
    expect(await world.git(project, 'show', 'after:renamed', 'after:out/b')).toBe('renamed\nout/b');
  });

  test('shallow and partial clones work, and follow the host as it fetches more', async () => {
    const origin = await world.repo({ old: 'first\n' });
    await sh(world, origin, 'git config uploadpack.allowFilter true; echo second >old; git commit -qam Second');
    await sh(
      world,
      world.root,
      `git clone -q --depth 1 file://${origin} shallow; git clone -q --filter=blob:none file://${origin} partial`,
    );
    const shallow = await createBox(world, join(world.root, 'shallow'), 'shallow');
    const partial = await createBox(world, join(world.root, 'partial'), 'partial');
    expect(await partial.sh('git show HEAD~:old')).toBe('first');
    await expectRoundTrip(partial);
    await world.git(shallow.repo, 'fetch', '-q', '--unshallow');
    await until(async () => (await shallow.exec(['git', 'show', 'HEAD~:old'])).stdout === 'first\n');
    await sh(world, origin, commit('news'));
    expect(await shallow.sh('git pull -q origin main; cat news')).toBe('news');
    for (const own of [shallow, partial]) await own.ai('rm', '--force');
  });
});

overSsh('faults', (engine) => {
  const agents = { caller: { command: 'node', providers: ['anthropic'] } };
  const { world, line } = useSshWorld(engine, { tools: ['caller'], agents });
  const docker = (script: string) => world.ok('sh', ['-ec', script], { env: engine.env });
  const volumes = (branch: string) => docker(`docker volume ls -q --filter name=ai-${branch}-`);
  let repo: string;
  beforeAll(async () => {
    repo = await world.repo();
    await world.ok('ai', ['sandbox', 'create', 'first'], { env: { ANTHROPIC_API_KEY: 'made-up' } });
    Object.assign(world.env, vendors.env, { ANTHROPIC_API_KEY: 'made-up' });
  });

  test.each(['down', 'silent'] as const)(
    'work goes on while the line is %s, and the gateway and sync come back by themselves',
    async (state) => {
      const box = await createBox(world, repo, state);
      const inside = (script: string) =>
        docker(`docker exec $(docker ps -q --filter name=ai-${state}-) sh -c '${script}'`);
      const call = `curl -sf -m 5 -d {} ${gatewayUrl('anthropic')}/v1/messages`;
      const work = `until [ -e ~/go ]; do sleep 0.1; done; ${commit('away')}; touch ~/done; until ${call}; do sleep 0.5; done`;
      await box.sh(`setsid sh -c '${work}' >/dev/null 2>&1 </dev/null &`);
      vendors.seen = [];
      line.set(state);
      try {
        await inside('touch ~/go; until [ -e ~/done ]; do sleep 0.1; done');
        if (state === 'down') {
          expect(await box.info()).toMatchObject({ state: 'engine-down' });
          expect((await box.exec(['true'])).stderr).toMatch(
            /ENGINE_DOWN: docker does not answer: ssh 127.*`ssh` logs in/s,
          );
        }
        expect(textOf(box, 'away')).toBeUndefined();
      } finally {
        line.set('up');
      }
      await until(async () => (await box.host('git log -1 --format=%s')) === 'away', LONG);
      expect((await until(() => vendors.seen[0], LONG)).headers['x-api-key']).toBe('made-up');
      expect(await box.sh('env; cat /proc/[0-9]*/environ 2>/dev/null || true')).not.toContain('made-up');
    },
  );

  test('a command carries on through a dropped connection', async () => {
    const client = world.spawnAi(['sandbox', 'exec', 'first', '--', 'cat']);
    let output = '';
    client.stdout.on('data', (chunk) => (output += chunk));
    client.stdin.write('before\n');
    await until(() => output);
    line.set('down');
    line.set('up');
    client.stdin.end('after\n');
    await until(() => client.exitCode !== null, LONG);
    expect([client.exitCode, output]).toEqual([0, 'before\nafter\n']);
  });

  test('a deleted container, a rebuild and a deleted worktree lose nothing', async () => {
    const box = await createBox(world, repo, 'deleted');
    await box.sh('echo draft >draft; echo edit >README.md; echo home >~/file');
    await docker('docker rm -f $(docker ps -q --filter name=ai-deleted-)');
    await until(async () => (await box.info()).state === 'stopped');
    expect(await box.ai('rebuild')).toMatchObject({ exitCode: 0 });
    expect(await box.ai('stop')).toMatchObject({ exitCode: 0 });
    rmSync(box.worktree, { recursive: true });
    expect(await box.sh('cat draft README.md ~/file')).toBe('draft\nedit\nhome');
    expect(await box.host('cat draft README.md')).toBe('draft\nedit');
  });

  test('lost volumes are filled again, and the branch does not go back', async () => {
    const box = await createBox(world, repo, 'lost');
    await box.sh(`git switch -qc side; ${commit('aside')}; git switch -q lost; ${commit('kept')}; echo draft >draft`);
    await box.ai('stop');
    await docker(
      `docker rm $(docker ps -aq --filter name=ai-lost-); docker volume rm ${(await volumes('lost')).replaceAll('\n', ' ')}`,
    );
    expect((await box.ai('start')).stderr).toContain('has lost its repository');
    expect(await box.sh('git log -1 --format=%s; git status --porcelain')).toBe('kept\n?? draft');
    expect(await box.host('git log -1 --format=%s')).toBe('kept');
    expect(await world.git(repo, 'for-each-ref', '--format=%(subject)', 'refs/sandbox/*/lost/**')).toBe('aside');
  });

  test("a lost workspace volume does not empty the host's worktree", async () => {
    const box = await createBox(world, repo, 'half');
    await box.sh('echo draft >draft');
    await box.ai('stop');
    const volume = (await volumes('half')).split('\n').find((name) => name.endsWith('.workspace'));
    await docker(`docker rm $(docker ps -aq --filter name=ai-half-); docker volume rm ${volume}`);
    expect((await box.ai('start')).stderr).toContain('has lost its files');
    expect([await box.sh('git status --porcelain'), textOf(box, 'draft')]).toEqual(['?? draft', 'draft\n']);
  });

  test('where a container ended with files unsynced, stop says so and diff fetches them', async () => {
    const box = await createBox(world, repo, 'killed');
    await docker(
      'c=$(docker ps -q --filter name=ai-killed-); docker exec $c sh -c "echo late >/workspace/late"; docker rm -f $c',
    );
    await until(async () => (await box.info()).state === 'stopped');
    expect((await box.ai('stop')).stderr).toContain('may lack its latest files');
    expect((await box.ai('diff')).stdout).toContain('+late');
  });

  test('what cannot work is refused, and nothing is left', async () => {
    world.configure({ profiles: { served: { services: { db: { image: 'postgres:16' } } } } });
    expect(await failure(world, repo, 'create', 'refused', '--profile', 'served')).toMatchObject({
      code: 'REMOTE_UNSUPPORTED',
    });
    expect(await failure(world, repo, 'rebuild', 'first', '--backend', 'bubblewrap')).toMatchObject({
      code: 'REMOTE_UNSUPPORTED',
    });
    expect([await world.git(repo, 'branch', '--list', 'refused'), await volumes('refused')]).toEqual(['', '']);
  });

  test('a context names the engine too', async () => {
    await world.ok('docker', ['context', 'create', 'far', '--docker', `host=${world.env.DOCKER_HOST}`]);
    await world.ok('ai', ['sandbox', 'create', 'context'], { env: { DOCKER_HOST: undefined, DOCKER_CONTEXT: 'far' } });
    expect(await world.ok('ai', ['sandbox', 'exec', 'context', '--', 'id', '-u'])).toBe('1000');
    expect(await volumes('context')).not.toBe('');
  });

  test("prune takes the volumes of what cannot return, and nobody else's", async () => {
    const [trashed, orphan] = [await createBox(world, repo, 'trashed'), await createBox(world, repo, 'orphan')];
    await docker(
      'docker volume create --label agent-infra.owner=other --label agent-infra.instance=ai-other-1 ai-other-1.workspace',
    );
    for (const box of [trashed, orphan]) await box.ai('rm');
    await sh(world, world.state, 'rm -r trash/*orphan*');
    await world.ok('ai', ['sandbox', 'prune']);
    expect([await volumes('orphan'), await volumes('trashed')]).toEqual(['', expect.stringContaining('workspace')]);
    await world.ok('ai', ['sandbox', 'prune', '--trash', '--yes']);
    expect([await volumes('trashed'), await volumes('first')]).toEqual(['', expect.stringContaining('workspace')]);
    await docker('docker volume rm ai-other-1.workspace');
  });
});

overSsh('agents', (engine) => {
  const { world } = useSshWorld(engine, SH_AGENT);

  test('ten race at once, and the winner is merged', async () => {
    const repo = await world.repo();
    const flags = ['-n', '10', '--jobs', '10', '--check', 'test -s entry', '--json'];
    const race = JSON.parse(
      await world.ok('ai', ['sandbox', 'race', 'r', '-p', 'echo $AGENT_INFRA_BRANCH >entry', ...flags]),
    );
    expect(race.entrants.map(({ outcome }) => outcome)).toEqual(Array(10).fill('passed'));
    for (const { branch } of race.entrants) expect(await world.git(repo, 'show', `${branch}:entry`)).toBe(branch);
    await world.ok('ai', ['sandbox', 'race', 'r', '--pick', 'best', '--rm']);
    expect(await sh(world, repo, 'cat entry')).toMatch(/^r-sh-\d+$/);
    expect(await world.ok('ai', ['sandbox', 'ls', '--json'])).toBe('[]');
  });

  test("the real Claude Code does a task, with the host's instructions and through its gateway", async () => {
    const server = await startModelServer();
    onTestFinished(() => server.close());
    const repo = await world.repo();
    world.write(join(world.home, '.claude/CLAUDE.md'), 'A rule of my own.');
    const env = { ANTHROPIC_API_KEY: 'made-up', ANTHROPIC_BASE_URL: server.url };
    const args = ['sandbox', 'agent', 'real', '--tool', 'claude-code', '-p', taskPrompt(commit('made'))];
    expect(await world.ok('ai', args, { cwd: repo, env })).toContain(FINAL_ANSWER);
    expect(await world.git(repo, 'show', 'real:made')).toBe('made');
    expect(JSON.stringify(server.requests)).toContain('A rule of my own.');
  });
});
