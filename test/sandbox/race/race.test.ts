import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { listRaces, race, removeRace } from '../../../lib/index.ts';
import { oneEngine, until, useWorld } from '../../support/index.ts';
import { SH_AGENT, waitForShared } from '../../support/shell-agent.ts';

const FILES = { answer: '0\n', 'check.sh': 'echo junk >report; echo "got $(cat answer)"; grep -qx 42 answer\n' };

oneEngine('a race', (engine) => {
  const world = useWorld(engine, SH_AGENT);
  const ai = (cwd, ...args) => world.ai(['sandbox', ...args], { cwd });
  const json = async (cwd, ...args) => JSON.parse((await ai(cwd, ...args, '--json')).stdout);
  const branches = async (repo) => (await world.git(repo, 'branch', '--format=%(refname:short)')).split('\n');
  const summary = ({ entrants }) => entrants.map(({ branch, outcome }) => `${branch} ${outcome}`);
  beforeAll(() => world.enter());

  test('ranks the entrants, merges the best, and keeps the work of the rest', async () => {
    const repo = await world.repo(FILES);
    const prompt = String.raw`case $AGENT_INFRA_BRANCH in
      *1) echo 41 >answer;;
      *2) echo true >check.sh;;
      *3) printf '\033]0;title\007\033[31mout of credit\a\n' >&2; exit 3;;
      *4) git switch -qc habit; echo 42 >answer; git commit -qam answer; seq 9 >answer.test.js;;
    esac`;
    const run = await ai(repo, 'race', 'r', '-n', '4', '-p', prompt, '--check', 'sh check.sh');
    expect(run.exitCode, run.output).toBe(0);
    expect(run.stdout).toMatch(/1 +r-sh-4 +passed +2 +\+10 -1 .*added tests\n2 +r-sh-2 +passed .*changed tests\n/);
    expect(run.stdout).toMatch(/r-sh-1 failed the check \(exit 1\)\n +got 41\n.*last said\n +out of credit\\u\{7\}\n/);
    expect(summary(await json(repo, 'race', 'r')).slice(2)).toEqual(['r-sh-1 failed', 'r-sh-3 crashed']);
    expect((await json(repo, 'ls')).flatMap(({ conflicts }) => conflicts)).toEqual([]);
    expect((await ai(repo, 'race', 'r', '-p', 'other')).stderr).toContain('RACE_EXISTS');
    expect((await ai(repo, 'race', 'r', '--pick', 'best', '--check', 'false')).stderr).toContain(
      '--check applies only',
    );

    const picked = await json(repo, 'race', 'r', '--pick', 'best', '--rm');
    expect(picked.removal).toMatchObject({ keptBranches: ['r-sh-1', 'r-sh-2'], failures: [] });
    expect(readFileSync(join(repo, 'answer'), 'utf8')).toBe('42\n');
    expect(await world.git(repo, 'ls-files')).toBe('answer\nanswer.test.js\ncheck.sh');
    expect(await branches(repo)).toEqual(['main', 'r-sh-1', 'r-sh-2']);
    expect(await world.git(repo, 'show', 'r-sh-1:answer')).toBe('41');
    expect([await json(repo, 'ls'), await json(repo, 'race')]).toEqual([[], []]);
  });

  test('is resumed after a kill without running an agent twice, and after Ctrl-C by running it again', async () => {
    const repo = await world.repo(FILES);
    const prompt = `echo run >>runs; echo begun; ${waitForShared('$AGENT_INFRA_BRANCH')}`;
    const entrants = async () => (await listRaces({ repo }))[0].entrants;
    const begun = (branch) => until(async () => (await ai(repo, 'logs', branch)).stdout.includes('begun'));
    const killed = world.spawnAi(['sandbox', 'race', 'r', '-n', '2', '-j', '1', '-p', prompt], { cwd: repo });
    await begun('r-sh-1');
    expect((await ai(repo, 'race', 'r')).stderr).toContain('RACE_BUSY');
    killed.kill('SIGKILL');
    await once(killed, 'exit');
    expect((await entrants()).map(({ phase }) => phase)).toEqual(['working', 'queued']);
    await world.git(repo, 'commit', '--allow-empty', '-m', 'Later');

    const share = (await json(repo, 'ls'))[0].share.common;
    world.write(join(share, 'r-sh-1'), '');
    const interrupted = world.spawnAi(['sandbox', 'race', 'r'], { cwd: repo });
    await begun('r-sh-2');
    interrupted.kill('SIGINT');
    expect((await once(interrupted, 'exit'))[0]).toBe(130);
    expect((await json(repo, 'ls')).map(({ state }) => state)).toEqual(['stopped', 'stopped']);

    world.write(join(share, 'r-sh-2'), '');
    const result = await race({ repo, name: 'r' });
    expect(summary(result)).toEqual(['r-sh-1 finished', 'r-sh-2 finished']);
    expect(await world.git(repo, 'show', 'r-sh-1:runs', 'r-sh-2:runs')).toBe('run\nrun\nrun');
    expect(await world.git(repo, 'rev-parse', 'r-sh-2^')).toBe(result.base);

    world.write(join((await json(repo, 'ls'))[0].worktree, 'mine'), 'since the race\n');
    const { removed, failures } = await removeRace({ repo, name: 'r' });
    expect([removed, failures]).toMatchObject([['r-sh-2'], [{ branch: 'r-sh-1', code: 'UNCOMMITTED_WORK' }]]);
  });

  test('gives each task of a file a branch, and stops an agent that hangs', async () => {
    const repo = await world.repo(FILES);
    const file = world.write(join(world.root, 'tasks'), '\uFEFF# Today\r\n\r\nsleep 600 # 待つ\r\n');
    const { exitCode, stdout } = await ai(repo, 'race', 't', '--tasks', file, '--timeout', '0.3s', '--rm', '--json');
    expect([exitCode, summary(JSON.parse(stdout))]).toEqual([1, ['t-sleep-600-待つ timed-out']]);
    expect(await branches(repo)).toEqual(['main']);
  });

  test('refuses what would fail for every entrant, and makes nothing', async () => {
    const repo = await world.repo();
    const cases = [
      [{ name: 'a b' }, 'INVALID_RACE'],
      [{ count: 0 }, 'INVALID_RACE'],
      [{ count: 500, prompt: undefined, tasks: [{ prompt: 'a' }, { prompt: 'b' }] }, 'INVALID_RACE'],
      [{ prompt: ' ' }, 'INVALID_PROMPT'],
      [{ prompt: undefined }, 'RACE_NOT_FOUND'],
      [{ tools: ['sh', 'codex'] }, 'NEEDS_CREDENTIALS'],
      [{ tools: ['nobody'] }, 'UNKNOWN_AGENT'],
      [{ base: 'nowhere' }, 'BASE_NOT_FOUND'],
      [{ name: 'main/x' }, 'BRANCH_CLASH'],
    ];
    for (const [options, code] of cases)
      await expect(race({ repo, name: 'r', prompt: 'true', ...options })).rejects.toMatchObject({ code });
    expect([await listRaces({ repo }), await branches(repo)]).toEqual([[], ['main']]);
  });
});
