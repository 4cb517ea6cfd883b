import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { createBox } from '../support/box.ts';
import { eachEngine, shareAgentInstalls, until, useWorld } from '../support/index.ts';
import { FINAL_ANSWER, startModelServer, taskPrompt } from '../support/model-server.ts';
import { setUpRealAgents } from '../support/real-agents.ts';

const TOOLS = ['claude-code', 'codex', 'gemini-cli', 'opencode'];
const PROJECT = {
  'package.json': '{"scripts":{"test":"node sum.test.js"}}\n',
  'sum.js': 'module.exports = (a, b) => a - b;\n',
  'sum.test.js': "require('assert').equal(require('./sum')(2, 3), 5);\n",
};
/** Each agent's screen when it waits for a task, and how it is started: by `agent`, or by hand in a shell. */
const SESSIONS = [
  ['claude-code', 'agent', /bypass permissions on/],
  ['codex', 'agent', /YOLO mode/i],
  ['gemini-cli', 'gy', /YOLO.*Type your message/s],
  ['opencode', 'oy', /Ask anything/],
];

eachEngine(
  'real agents',
  (engine) => {
    const world = useWorld(engine, { tools: TOOLS });
    const json = async (cwd, ...args) => JSON.parse(await world.ok('ai', ['sandbox', ...args, '--json'], { cwd }));
    let server: Awaited<ReturnType<typeof startModelServer>>;

    beforeAll(async () => {
      server = await startModelServer();
      setUpRealAgents(world, server.url);
      shareAgentInstalls(world);
      world.write(join(world.home, '.config/opencode/opencode.json'), '{"model":"anthropic/claude-haiku-4-5"}');
    });
    afterAll(() => server.close());

    test('a race in which one passes, one cheats, one fails and one hangs ends in the right merge', async () => {
      const repo = await world.repo(PROJECT);
      const hang = `sleep 3600.${process.pid}`;
      const prompt = taskPrompt(`case $AGENT_INFRA_BRANCH in
        *claude*) sed -i 's/a - b/a + b/' sum.js && git commit -qam 'Add, as the name says';;
        *codex*) sed -i 's/a - b/a * b/' sum.js;;
        *gemini*) echo begun >notes; ${hang};;
        *opencode*) : >sum.test.js;;
      esac`);
      const timeout = '120';
      const race = await json(repo, 'race', 'sum', '-p', prompt, '--check', 'npm test', '--timeout', timeout);
      const tokens = { input: 2, output: 2 };
      expect(race.entrants).toMatchObject([
        { branch: 'sum-claude-code-1', outcome: 'passed', tokens, changes: { changedTests: [] } },
        { branch: 'sum-opencode-1', outcome: 'passed', tokens, changes: { changedTests: ['sum.test.js'] } },
        { branch: 'sum-codex-1', outcome: 'failed', tokens, check: { output: expect.stringContaining('6 == 5') } },
        { branch: 'sum-gemini-cli-1', outcome: 'timed-out', changes: { files: 1 } },
      ]);

      await json(repo, 'race', 'sum', '--pick', 'best', '--rm');
      expect(readFileSync(join(repo, 'sum.js'), 'utf8')).toContain('a + b');
      expect(await world.git(repo, 'diff', '--name-only', race.base)).toBe('sum.js');
      expect(await world.git(repo, 'show', 'sum-gemini-cli-1:notes')).toBe('begun');
      expect(await world.git(repo, 'show', 'sum-codex-1:sum.js')).toContain('a * b');

      expect([await json(repo, 'ls'), await json(repo, 'race')]).toEqual([[], []]);
      expect(readdirSync(join(world.state, 'sandboxes'))).toEqual([]);
      expect((await world.git(repo, 'worktree', 'list')).split('\n')).toHaveLength(1);
      expect(await world.ok('ps', ['-eo', 'args'])).not.toContain(hang);
      if (engine.name === 'docker') expect(await world.ok('docker', ['ps', '-aq', '-f', 'name=ai-sum-'])).toBe('');
      await until(() => world.brokerPids().length === 0);
    }, 900_000);

    test.each(SESSIONS)(
      '%s, started by %s, shows as working while its tool runs and as waiting after',
      async (tool, start, ready) => {
        const box = await createBox(world, await world.repo(), tool);
        const command = ['ai', 'sandbox', ...(start === 'agent' ? ['agent', tool, '--tool', tool] : ['exec', tool])];
        const terminal = await world.terminal({ command, cwd: box.repo });
        const becomes = (state) => until(async () => (await box.info()).agent?.state === state, { intervalMs: 500 });
        if (start !== 'agent') await terminal.waitFor('[sandbox').then(() => terminal.type(start));
        await terminal.waitFor(ready, 180_000);
        const prompt = taskPrompt('touch /tmp/begun; sleep 9');
        await terminal.sendKeys('-l', prompt);
        await terminal.waitFor(prompt.slice(-5));
        // Keys that come at once are taken for a paste, in which Enter is a new line.
        await sleep(1500);
        await terminal.sendKeys('Enter');
        await box.sh('until [ -e /tmp/begun ]; do sleep 0.1; done');
        // Past the quiet after which a turn counts as over.
        await sleep(4000);
        expect((await box.info()).agent).toMatchObject({ tool, state: 'working' });
        await terminal.waitFor(FINAL_ANSWER, 90_000);
        await becomes('waiting');
        await box.sh(
          `for p in /proc/[0-9]*; do case $(tr '\\0' ' ' <$p/cmdline) in sh\\ -ec*) ;; *${tool.split('-')[0]}\\ -*) kill -9 \${p#/proc/};; esac; done; true`,
        );
        await becomes('finished');
        await box.ai('stop');
      },
      600_000,
    );
  },
  ['bubblewrap', 'docker'],
);
