import { once } from 'node:events';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { createSandbox, runAgent } from '../../../lib/index.ts';
import { endProcess, oneEngine, until, useWorld } from '../../support/index.ts';

/** An agent of the user's own, whose task is a shell script. */
const SHELL_AGENT = {
  install: String.raw`printf '#!/bin/sh\n[ "$1" != --version ] || exec echo shelly 1.%s\nexec sh "$@"\n' "$(date +%s%N)" >"$PREFIX/bin/shelly"; chmod +x "$PREFIX/bin/shelly"`,
  yolo: ['-i'],
  headless: ['-c', '{prompt}'],
  copy: ['notes'],
  setup: ['cat ~/.shelly/notes >>~/setup'],
  env: { SHELLY_URL: '{openai_url}/v1' },
};

oneEngine(
  'running an agent',
  (engine) => {
    const world = useWorld(engine, { tools: ['shelly'], agents: { shelly: SHELL_AGENT } });
    const ai = (...args) => world.ai(['sandbox', ...args]);
    const task = (prompt, ...flags) => ai('agent', 'a', '-p', prompt, ...flags);
    const inside = (script) => world.ok('ai', ['sandbox', 'exec', 'a', 'sh', '-c', script]);
    const waitFor = (file) => `while [ ! -e /tmp/${file} ]; do sleep 0.05; done`;
    const shows = (text) => until(async () => (await ai('logs', 'a')).stdout.includes(text));
    let repo: string;

    beforeAll(async () => {
      repo = await world.repo();
      world.write(join(world.home, '.shelly/notes'), 'first\n');
      world.write(join(world.state, 'dotfiles/.config/thing'), 'dotfile\n');
      world.write(join(world.state, 'aliases/sandbox.sh'), "\uFEFFalias mine='echo own-$((1 + 1))'\r\n");
    });

    test('a missing credential is named before anything is installed or made', async () => {
      const { exitCode, stderr } = await ai('agent', 'b', '--tool', 'codex', '-p', 'x');
      expect([exitCode, stderr]).toEqual([
        125,
        expect.stringMatching(/NEEDS_CREDENTIALS.*OPENAI_API_KEY.*login codex/s),
      ]);
      expect(await world.git(repo, 'branch', '--list', 'b')).toBe('');
      expect(existsSync(join(world.state, 'agents'))).toBe(false);
    });

    test("creates the sandbox, and passes on the agent's streams and exit code without escape sequences", async () => {
      const result = await task(
        String.raw`cat ~/setup ~/.config/thing; printf '\033[31m%s\n' $SHELLY_URL; echo step >&2; exit 3`,
      );
      expect(result.stdout).toMatch(/^first\ndotfile\nhttp:\/\/127\.0\.0\.1:\d+\/openai\/v1\n$/);
      expect([result.exitCode, result.stderr]).toEqual([3, expect.stringContaining('step\n')]);
    });

    test('a run outlives its client and the broker, and is the only one', async () => {
      const prompt = `echo begun; ${waitFor('go')}; git commit -q --allow-empty -m survived; echo ended`;
      const client = world.spawnAi(['sandbox', 'agent', 'a', '-p', prompt]);
      await once(client.stdout, 'data');
      client.kill('SIGHUP');
      await endProcess(JSON.parse(readFileSync(join(world.state, 'broker.json'), 'utf8')).pid);
      expect((await task('true')).stderr).toContain('AGENT_BUSY');
      const following = ai('logs', 'a', '-f');
      await inside('touch /tmp/go');
      expect(await following).toMatchObject({ exitCode: 0, stdout: 'begun\nended\n' });
      expect(await world.git(repo, 'log', '-1', '--format=%s', 'a')).toBe('survived');
    });

    test('rollback undoes the latest run', async () => {
      await task('echo kept > first');
      await task('rm first; echo x > second');
      expect((await ai('rollback', 'a')).stdout).toContain('Before a run of');
      expect(await inside('cat first; rm first; test ! -e second')).toBe('kept');
    });

    test('Ctrl-C stops the agent', async () => {
      const client = world.spawnAi(['sandbox', 'agent', 'a', '-p', `echo begun; ${waitFor('never')}`]);
      await once(client.stdout, 'data');
      client.kill('SIGINT');
      expect((await once(client, 'exit'))[0]).toBe(143);
    });

    test('the library runs a task, and its signal stops the agent', async () => {
      world.enter();
      const aborter = new AbortController();
      const options = { repo, branch: 'a', signal: aborter.signal };
      expect(await runAgent({ ...options, prompt: 'exit 4' })).toEqual({
        tool: 'shelly',
        state: 'exited',
        exitCode: 4,
      });
      const endless = runAgent({
        ...options,
        prompt: `echo begun; ${waitFor('never')}`,
        onOutput: () => aborter.abort(),
      });
      await expect(endless).rejects.toMatchObject({ name: 'AbortError' });
      expect((await ai('logs', 'a', '-f')).exitCode).toBe(143);
    });

    test('a handle runs an agent, and closing it leaves one that was detached', async () => {
      world.enter();
      const box = await createSandbox({ repo, branch: 'handle', lazy: true });
      expect(await box.runAgent({ prompt: 'exit 4' })).toMatchObject({ state: 'exited', exitCode: 4 });
      await box.runAgent({ prompt: waitFor('never'), detach: true });
      await box.close();
      await expect(box.runAgent({ prompt: 'true' })).rejects.toMatchObject({ code: 'AGENT_BUSY' });
      await box.remove();
    });

    test('the log keeps its end, and only so much', async () => {
      await task('seq 1500000; echo last', '--detach');
      await ai('logs', 'a', '-f');
      const { stdout, stderr } = await ai('logs', 'a');
      expect(stdout.endsWith('1499999\n1500000\nlast\n')).toBe(true);
      expect(stderr).toContain('Earlier output');
      expect(Number.parseInt(await inside('du -sk ~/.agent-infra/run'), 10)).toBeLessThan(8300);
    });

    test('an interactive agent survives its terminal, and the same command returns to it', async () => {
      // With no shell around it, whose prompt could be taken for the agent's.
      const first = await world.terminal({ command: ['ai', 'sandbox', 'agent', 'a'] });
      await first.waitFor(/^[$#]\s*$/m);
      await first.type('kept=$((6 * 7)); echo set-$kept');
      await first.waitFor('set-42');
      await first.close();
      const second = await world.terminal();
      await second.type('ai sandbox agent a');
      await second.waitFor('set-42');
      await second.type('echo still-$kept; exit 9');
      expect(await second.waitFor('shelly exited with 9')).toContain('still-42');
      await second.close();
    });

    test('a run that `stop` ends was cut short, however soon the agent dies', async () => {
      // A crowd makes the signalling take long enough for a supervisor to see its agent go first.
      await task('for i in $(seq 300); do sleep 600 >/dev/null 2>&1 & done; echo begun; wait', '--detach');
      await shows('begun');
      await ai('stop', 'a');
      expect(await ai('logs', 'a', '-f')).toMatchObject({
        exitCode: 125,
        stdout: 'begun\n',
        stderr: expect.stringContaining('cut short'),
      });
    });

    test("at the next start, the host's changes follow without writing through the sandbox's links", async () => {
      await world.ok('ai', ['sandbox', 'create', 'a']);
      const outside = world.write(join(world.root, 'outside/thing'), 'dotfile\n');
      await inside(`rm ~/.config/thing; ln -s ${outside} ~/.config/thing`);
      await ai('stop', 'a');
      world.write(join(world.home, '.shelly/notes'), 'second\n');
      world.write(join(world.state, 'dotfiles/.config/thing'), 'changed\n');
      expect(await inside('cat ~/.shelly/notes ~/setup; echo inside >~/.shelly/notes')).toBe('second\nfirst');
      expect(readFileSync(outside, 'utf8')).toBe('dotfile\n');
      expect(readFileSync(join(world.home, '.shelly/notes'), 'utf8')).toBe('second\n');
    });

    test("the shell has the yolo aliases and the user's own", async () => {
      await world.ok('ai', ['sandbox', 'create', 'a']);
      const terminal = await world.terminal();
      await terminal.type('ai sandbox exec a');
      await terminal.waitFor('[sandbox a]');
      await terminal.type('alias cy xy gy oy claude-yolo codex-yolo gemini-yolo opencode-yolo; mine');
      const screen = await terminal.waitFor('own-2');
      expect(screen).toContain("cy='claude --dangerously-skip-permissions'");
      expect(screen.match(/^alias [\w-]+=/gm)).toHaveLength(8);
      await terminal.close();
    });

    test('only `rebuild --refresh` installs again, and the old install goes', async () => {
      await world.ok('ai', ['sandbox', 'create', 'a']);
      const before = await inside('shelly --version');
      await world.ok('ai', ['sandbox', 'rebuild', 'a']);
      expect(await inside('shelly --version')).toBe(before);
      await world.ok('ai', ['sandbox', 'rebuild', 'a', '--refresh']);
      expect(await inside('shelly --version')).not.toBe(before);
      expect(readdirSync(join(world.state, 'agents')).filter((name) => name.startsWith('shelly-'))).toHaveLength(1);
      expect((await ai('exec', 'a', 'sh', '-c', 'echo >>"$(command -v shelly)"')).stderr).toContain('Read-only');
    });

    test.each([
      ['AGENT_INSTALL_FAILED', { install: 'true' }],
      ['CHECK_FAILED', { version_args: ['-c', 'exit 1'] }],
      ['AGENT_SETUP_FAILED', { setup: ['false'] }],
    ])('%s leaves no sandbox', async (code, change) => {
      world.configure({ agents: { shelly: { ...SHELL_AGENT, version_args: undefined, ...change } } });
      expect((await ai('create', 'c')).stderr).toContain(code);
      expect(await world.git(repo, 'branch', '--list', 'c')).toBe('');
    });
  },
  ['bubblewrap'],
);
