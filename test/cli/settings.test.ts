import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { checkout, makeWorld } from '../support/index.ts';

async function worldWith(files) {
  const world = makeWorld();
  onTestFinished(() => world.cleanup());
  const repo = await world.repo(files);
  return { world, repo, ai: (words, options) => world.ai(['sandbox', ...words.split(' ')], options) };
}

test('init writes to the main checkout, from any worktree, and only once', async () => {
  const { world, repo, ai } = await worldWith();
  const [file, other] = [join(repo, '.agent-infra.toml'), join(world.root, 'other')];
  await world.git(repo, 'worktree', 'add', other);
  expect(JSON.parse((await ai('init --json', { cwd: other })).stdout)).toEqual({ file, created: true });
  world.write(file, '# mine');
  expect(await ai('init')).toMatchObject({ exitCode: 0, stdout: expect.stringContaining('left as it is') });
  expect(readFileSync(file, 'utf8')).toBe('# mine');
});

test('outside a checkout, init writes only the user file and prints the example', async () => {
  const { world, repo, ai } = await worldWith();
  const [cwd, bare, state] = [world.home, join(world.root, 'bare.git'), join(world.root, 'state')];
  await world.git(repo, 'clone', '--bare', '.', bare);
  expect((await ai('init', { cwd })).stderr).toContain('NOT_A_REPOSITORY');
  expect((await ai('init', { cwd: bare })).stderr).toContain('NO_MAIN_CHECKOUT');
  await ai('init --user', { cwd, env: { AGENT_INFRA_HOME: state } });
  expect(existsSync(join(state, 'config.toml'))).toBe(true);
  expect((await ai('init --example', { cwd })).stdout).toBe(
    readFileSync(join(checkout, '.agent-infra.example.toml'), 'utf8'),
  );
});

test("trust shows, grants and revokes what the main checkout's file asks for", async () => {
  const { world, repo, ai } = await worldWith({
    '.agent-infra.toml': 'image.dockerfile = "Dockerfile"\nnetwork.allow = ["a.example.com"]',
    Dockerfile: 'FROM node\nRUN make\n',
  });
  const cwd = join(world.root, 'other');
  await world.git(repo, 'worktree', 'add', cwd);
  world.write(join(cwd, '.agent-infra.toml'), 'network.mode = "full"');

  const shown = await ai('trust --check', { cwd });
  expect(shown.exitCode).toBe(1);
  expect(shown.stdout).toMatch(/new +network.allow = "a.example.com"[\s\S]*\| RUN make/);
  expect(shown.stdout).not.toContain('network.mode');
  expect((await ai('trust', { cwd })).stdout).toContain('a.example.com');
  const checked = await ai('trust --check --json');
  expect(checked.exitCode).toBe(0);
  expect(JSON.parse(checked.stdout)).toMatchObject({ trusted: true, items: [{ new: false }, { new: false }] });
  expect(JSON.parse((await ai('trust --revoke --json')).stdout)).toEqual({ revoked: true });
  expect((await ai('trust --check')).exitCode).toBe(1);
});

test('create trusts nothing for --yes or for Enter, but does when the user agrees', async () => {
  const { world, repo, ai } = await worldWith({ '.agent-infra.toml': 'network.host_ports = [5432]' });
  // Once trusted, create ends here, so this test needs no engine.
  world.configure({ backend: 'docker', engine: join(world.root, 'no-engine') });
  expect((await ai('create x --yes')).stderr).toMatch(/UNTRUSTED_CONFIG[\s\S]*host_ports = 5432/);
  expect(await world.git(repo, 'branch', '--list', 'x')).toBe('');

  for (const [key, exitCode] of [
    ['Enter', 1],
    ['C-c', 1],
    ['y', 0],
  ]) {
    const terminal = await world.terminal();
    await terminal.type('ai sandbox create x --yes; echo "exit $?"');
    await terminal.waitFor(/host_ports = 5432[\s\S]*Trust this\?/);
    await terminal.sendKeys(key);
    await terminal.waitFor(/exit \d/);
    expect((await ai('trust --check')).exitCode).toBe(exitCode);
  }
});
