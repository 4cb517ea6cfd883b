import { existsSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { bareMachine, printInfo } from '../sandbox/backends/stand-ins.ts';
import { findProgram } from '../support/environment.ts';
import { eachEngine, useWorld } from '../support/index.ts';

async function diagnose(world, args = [], options = {}) {
  const { stdout, exitCode } = await world.ai(['sandbox', 'doctor', '--json', ...args], options);
  const diagnosis = JSON.parse(stdout);
  return { exitCode, ...diagnosis, ...Object.fromEntries(diagnosis.checks.map((check) => [check.name, check])) };
}

/** A machine with Node, git and `ai`, and no backend. */
function machineWith(...programs: string[]) {
  const machine = bareMachine();
  const { world, bin } = machine;
  symlinkSync(process.execPath, join(bin, 'node'));
  for (const name of programs) symlinkSync(findProgram(name), join(bin, name));
  return { ...machine, env: { PATH: `${bin}:${world.bin}` } };
}

eachEngine('doctor', (engine) => {
  const world = useWorld(engine);

  test('finds a working machine usable, outside any repository', async () => {
    const found = await diagnose(world);
    expect(found).toMatchObject({ exitCode: 0, usable: true, backend: engine.backend, fixes: [] });
    for (const name of ['node', 'git', 'settings', engine.backend, 'state', 'broker']) {
      expect(found[name]).toMatchObject({ status: 'ok' });
    }
  });
});

test('reports every problem at once, each with its next step', async () => {
  const { world, program, env } = machineWith();
  program('git', 'echo git version 2.9.5');
  program('docker');
  const AGENT_INFRA_HOME = join(world.write(join(world.root, 'a file'), ''), 'state');
  const found = await diagnose(world, [], { env: { ...env, AGENT_INFRA_HOME } });
  expect(found).toMatchObject({ exitCode: 1, usable: false, backend: null });
  expect(found.git).toMatchObject({ status: 'failed', hint: 'Install git 2.34 or newer.' });
  expect(found.docker).toMatchObject({ status: 'failed', hint: expect.stringMatching(/^Start/) });
  expect(found.state).toMatchObject({ status: 'failed', hint: expect.stringContaining('AGENT_INFRA_HOME') });
});

test("reports a repository's bad settings, and a Colima VM that is smaller than the limits", async () => {
  const { world, program, listen, env } = machineWith('git');
  program('docker', printInfo({ KernelVersion: 'lima' }));
  const { url } = await listen(join(world.home, '.colima/default/docker.sock'));
  world.configure({ limits: { memory: '6g' } });
  await world.repo({ '.agent-infra.toml': 'runtims = []\n' });
  const { exitCode, stdout } = await world.ai(['sandbox', 'doctor'], { env: { ...env, DOCKER_HOST: url } });
  expect(exitCode).toBe(1);
  expect(stdout).toMatch(/✗ settings.*runtims.*runtimes/s);
  expect(stdout).toMatch(/✓ docker .*\n- podman /);
  expect(stdout).toMatch(/✗ limits .*6 GiB.*2 GiB.*\n.*colima stop && colima start --cpu 2 --memory 7/);
  expect(stdout).toMatch(/! colima .*outside your home/);
});

eachEngine('create with no backend', () => {
  /** Its package manager "installs" the real bwrap by linking it onto PATH. */
  async function unequipped(install?: string) {
    const { world, bin, program, env } = machineWith('git', 'sh');
    const bwrap = join(bin, 'bwrap');
    program('sudo', `PATH=${bin} exec "$@"`);
    program('apt-get', `echo chatter; [ $1 = update ] || ${install ?? `ln -s ${findProgram('bwrap')} ${bwrap}`}`);
    await world.repo();
    const create = (...flags) => world.ai(['sandbox', 'create', 'one', ...flags], { env });
    return { world, env, create, installed: () => existsSync(bwrap) };
  }

  test('shows the fix, and runs it only with --yes', async () => {
    const { world, env, create, installed } = await unequipped();
    expect((await diagnose(world, [], { env })).fixes).toMatchObject([{ description: 'Install bubblewrap' }]);
    const refused = await create();
    expect(refused.exitCode).toBe(1);
    expect(refused.stderr).toMatch(/apt-get install -y bubblewrap.*--yes.*NO_BACKEND/s);
    expect(installed()).toBe(false);
    const accepted = await create('--yes', '--json');
    expect(JSON.parse(accepted.stdout)).toMatchObject({ backend: 'bubblewrap', state: 'running' });
    await world.ai(['sandbox', 'rm', 'one']);
  });

  test('asks on a terminal', async () => {
    const { world, env, installed } = await unequipped();
    const terminal = await world.terminal();
    await terminal.type(`PATH=${env.PATH}; ai sandbox create one`);
    await terminal.waitFor('Do it now?');
    await terminal.sendKeys('Down', 'Enter');
    await terminal.waitFor(/NO_BACKEND.*host\$/s);
    expect(installed()).toBe(false);
    await terminal.type('ai sandbox create one; ai sandbox rm one; echo "status $?"');
    await terminal.waitFor(/NO_BACKEND.*Do it now/s);
    await terminal.sendKeys('Enter');
    expect(await terminal.waitFor('status 0')).toContain('on bubblewrap');
  });

  test.each([
    ['fails', 'exit 100', 'FIX_FAILED'],
    ['does not help', 'true', 'NO_BACKEND'],
  ])('gives up when the fix %s', async (_, install, code) => {
    const { world, create } = await unequipped(install);
    expect(JSON.parse((await create('--yes', '--json')).stdout).error.code).toBe(code);
    expect(readFileSync(join(world.root, 'calls'), 'utf8').match(/^apt-get install/gm)).toHaveLength(1);
  });
}, ['bubblewrap']);

test('warns of a repository with no identity, and prints nothing else', async () => {
  const { world } = bareMachine();
  await world.repo();
  const env = { GIT_EDITOR: 'vi', EDITOR: 'vi', GIT_SSH_COMMAND: 'ssh', PAGER: 'less' };
  const identity = async () => {
    const { stdout, stderr } = await world.ai(['sandbox', 'doctor', '--json', '--backend', 'docker'], { env });
    expect(stderr).toBe('');
    return JSON.parse(stdout).checks.find(({ name }) => name === 'identity');
  };
  expect(await identity()).toMatchObject({ status: 'ok', message: 'Test <test@example.com>' });
  world.write(join(world.home, '.gitconfig'), '');
  expect(await identity()).toMatchObject({ status: 'warning', hint: expect.stringContaining('user.name') });
});
