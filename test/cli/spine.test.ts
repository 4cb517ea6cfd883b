import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { type Box, createBox, eachEngine, mainEngines, THOROUGH, until, useWorld } from '../support/index.ts';

// What every backend must do, through the CLI.
mainEngines('a sandbox', (engine) => {
  const world = useWorld(engine);
  let box: Box;
  // These are the worker's and the channel's doing, whatever the engine.
  const testOnce = test.runIf(THOROUGH || engine.name === 'bubblewrap');
  const sleepers = (seconds: number) =>
    box.sh(`cat /proc/[0-9]*/cmdline 2>/dev/null | tr '\\0' ' ' | grep -o 'slee[p] ${seconds} ' | wc -l`);

  beforeAll(async () => {
    const repo = await world.repo({ 'package.json': '{}', 'src/a.txt': 'a\n', '.gitignore': '.env\n' });
    box = await createBox(world, repo, 'feature-x');
  });

  test('is hardened, and sees nothing of the host', async () => {
    world.write(join(world.home, '.ssh/id_ed25519'), 'made-up');
    expect(await box.sh('grep -E "^(CapEff|NoNewPrivs)" /proc/self/status')).toMatch(/CapEff:\s+0+\nNoNewPrivs:\s+1/);
    expect(await box.sh('cat /proc/sys/kernel/hostname; pwd; echo ~')).toBe(
      'sandbox-feature-x\n/workspace\n/home/devuser',
    );
    expect(await box.sh('tail -n +2 /proc/net/route')).toBe('');
    expect((await box.exec(['ls', world.home, box.repo])).stdout).toBe('');
    expect((await box.exec(['env'], { env: { MADE_UP_TOKEN: 'hunter2' } })).stdout).not.toContain('hunter2');
  });

  test("makes files that are the host user's, in the worktree and the share folders", async () => {
    await box.sh('echo 1 > .env; echo 2 > /share/branch/b; echo 3 > /share/common/c');
    const { share } = (await box.info()) as { share: Record<string, string> };
    for (const path of [join(box.worktree, '.env'), `${share.branch}/b`, `${share.common}/c`]) {
      expect(statSync(path).uid).toBe(statSync(box.repo).uid);
    }
  });

  test('carries bytes exactly, both ways at once', async () => {
    const input = randomBytes(12 * 1024 * 1024);
    const { bytes, stderr, exitCode } = await box.exec(
      ['sh', '-c', 'cat /dev/stdin; printf "a\\r\\nb" > /dev/stderr; exit 7'],
      { input },
    );
    expect([bytes.equals(input), stderr, exitCode]).toEqual([true, 'a\r\nb', 7]);
  });

  testOnce('makes a writer wait for a slow reader, and ends it when the reader leaves', async () => {
    const child = world.spawnAi([
      'sandbox',
      'exec',
      box.branch,
      'sh',
      '-c',
      'head -c 64000000 /dev/zero && touch /tmp/wrote-all',
    ]);
    await once(child.stdout, 'readable');
    expect(await box.sh('sleep 1; ls /tmp')).not.toContain('wrote-all');
    child.stdout.destroy();
    expect(await once(child, 'exit')).toEqual([141, null]);
  });

  testOnce.each(['SIGTERM', 'SIGKILL'] as const)('ends the whole group when the client gets %s', async (signal) => {
    const child = world.spawnAi([
      'sandbox',
      'exec',
      box.branch,
      '--',
      'sh',
      '-c',
      'sleep 600 & sleep 600 & echo up; wait',
    ]);
    // Input that the command never reads must not hold the signal up.
    child.stdin.on('error', () => {}).write(Buffer.alloc(8_000_000));
    // The command can run before the client is ready for a signal, which it is once it passes output on.
    await once(child.stdout, 'data');
    expect(await sleepers(600)).not.toBe('0');
    child.kill(signal);
    expect((await once(child, 'exit'))[0]).toBe(signal === 'SIGTERM' ? 143 : null);
    await until(async () => (await sleepers(600)) === '0');
  });

  test('exits with 124 on a time-out, and leaves no child and no zombie', async () => {
    const result = await box.ai(
      'exec',
      '--timeout',
      '0.3',
      'sh',
      '-c',
      '(trap "" TERM; sleep 601) & (true &); sleep 601',
    );
    expect(result.exitCode).toBe(124);
    await until(async () => (await sleepers(601)) === '0');
    await until(async () => (await box.sh('cat /proc/[0-9]*/stat 2>/dev/null | grep -c ") Z " || true')) === '0');
  });

  testOnce('keeps the subfolder', async () => {
    expect((await box.exec(['pwd'], { cwd: join(box.worktree, 'src') })).stdout).toBe('/workspace/src\n');
  });

  test('gives a real terminal, and a shell that outlives it', async () => {
    const env = { TZ: 'Asia/Tokyo' };
    const first = await world.terminal({ env, columns: 100, rows: 30 });
    await first.type('TERM_PROGRAM=made-up-term ai sandbox exec feature-x');
    await first.waitFor('[sandbox feature-x]');
    await first.type('kept=$((6*7)); echo "$(stty size) $TERM_PROGRAM $(date +%z)"');
    await first.waitFor('30 100 made-up-term +0900');
    await first.resize(90, 25);
    await first.type('until [ "$(stty size)" = "25 90" ]; do sleep 0.1; done; echo "resized $kept"');
    await first.waitFor('resized 42');
    await first.close();
    await until(async () => (await box.sh('tmux -L agent-infra list-clients')) === '');

    const second = await world.terminal();
    await second.type('ai sandbox exec feature-x; echo "back $?"');
    await second.waitFor('resized 42');
    await second.type('echo "still $kept"');
    await second.waitFor('still 42');
    await second.type('exit');
    await second.waitFor('back 0');
  });

  test('syncs commits both ways, and counts them', async () => {
    await box.sh('echo in > in; git add in; git commit -qm inside; echo dirty > dirty');
    expect(await world.git(box.repo, 'log', '-1', '--format=%s %an', box.branch)).toBe('inside Test');
    expect(await box.host('git status --short')).toBe('?? dirty');
    await box.host('echo out > out; git add out; git commit -qm outside');
    expect(await box.sh('git log -1 --format=%s; git status --short')).toBe('outside\n?? dirty');
    expect(await box.info()).toMatchObject({
      state: 'running',
      backend: engine.backend,
      ahead: 2,
      changed: 1,
      sync: 'synced',
    });
  });

  test("leaves the host's repository as it was, whatever is done inside", async () => {
    await world.git(box.repo, 'branch', 'other');
    const snapshot = () =>
      world.ok(
        'sh',
        [
          '-c',
          'git for-each-ref refs/heads refs/tags; cat .git/config; ls .git/hooks; git fsck --strict --no-dangling',
        ],
        { cwd: box.repo },
      );
    const [before, pointer] = [await snapshot(), readFileSync(join(box.worktree, '.git'), 'utf8')];
    await box.sh(
      'git branch -D main; git branch -f other; git tag v9; git worktree prune; git gc -q --prune=now; git config core.fsmonitor "touch ran"',
    );
    for (const attempt of [
      'echo x > .git',
      'rm .git',
      'mv .git g',
      'rm -r /agent-infra/objects/*/*',
      'touch /agent-infra/control/x',
    ]) {
      expect((await box.exec(['sh', '-c', attempt])).exitCode, attempt).not.toBe(0);
    }
    await box.sh('git config --unset core.fsmonitor');
    expect([await snapshot(), readFileSync(join(box.worktree, '.git'), 'utf8')]).toEqual([before, pointer]);
    expect(existsSync(join(box.worktree, 'ran'))).toBe(false);
    expect(await world.git(box.repo, 'for-each-ref', 'refs/sandbox')).toMatch(/heads\/other\n.*tags\/v9/s);
  });

  test('is reused by a second create, which disturbs nothing', async () => {
    await box.sh('sleep 602 >/dev/null 2>&1 &');
    expect((await box.ai('create')).stdout).toMatch(/exists and is running.*checked.*node/s);
    expect(await sleepers(602)).toBe('1');
  });

  test('keeps its worktree and home through stop, exec and rebuild', async () => {
    await box.sh('echo mine > ~/note');
    expect((await box.ai('stop')).exitCode).toBe(0);
    expect(await box.info()).toMatchObject({ state: 'stopped', ahead: 2, changed: 1 });
    expect(await sleepers(602)).toBe('0');
    expect((await box.ai('rebuild')).output).toContain('is rebuilt');
    expect(await box.sh('cat ~/note dirty')).toBe('mine\ndirty');
  });

  test('is removed only by force while it has uncommitted work, and comes back whole', async () => {
    const refused = await box.ai('rm');
    expect([refused.exitCode, refused.stderr]).toEqual([1, expect.stringMatching(/UNCOMMITTED_WORK.*dirty/)]);
    await box.sh('echo s >> in; git stash -q; echo staged >> out; git add out');
    expect((await box.ai('rm', '--force', '--delete-branch')).exitCode).toBe(0);
    expect([existsSync(box.worktree), await world.git(box.repo, 'branch', '--list', box.branch)]).toEqual([false, '']);
    expect(readFileSync(join(box.repo, '.git/config'), 'utf8')).not.toContain('agent-infra');
    await world.ok('sh', ['-c', 'git reflog expire --expire=now --all; git gc -q --prune=now'], { cwd: box.repo });

    expect((await box.ai('restore')).output).toContain('is restored');
    expect(await box.sh('git log -1 --format=%s; git status --short; git stash list | wc -l; cat .env ~/note')).toBe(
      'outside\nM  out\n?? dirty\n1\n1\nmine',
    );
    await box.sh('git add -A; git commit -qm last');
    expect((await box.ai('rm')).exitCode).toBe(0);
    expect(await world.git(box.repo, 'log', '-1', '--format=%s', box.branch)).toBe('last');
    expect(await world.git(box.repo, 'worktree', 'list')).not.toContain('\n');
    expect(readdirSync(join(world.state, 'sandboxes'))).toEqual([]);
  });
});

eachEngine(
  "a sandbox reached through the engine's exec",
  (engine) => {
    const world = useWorld(engine, { channel: 'exec' });

    test('runs commands and syncs', async () => {
      const box = await createBox(world, await world.repo(), 'relayed');
      const input = randomBytes(6_000_000);
      expect((await box.exec(['cat'], { input })).bytes.equals(input)).toBe(true);
      await box.sh('test ! -e /agent-infra/control/channel.sock; git commit -q --allow-empty -m relayed');
      expect(await world.git(box.repo, 'log', '-1', '--format=%s', 'relayed')).toBe('relayed');
      expect((await box.ai('rm')).exitCode).toBe(0);
    });
  },
  ['docker'],
);
