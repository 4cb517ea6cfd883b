import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { eachEngine, pinAgents, shareAgentInstalls, THOROUGH, useWorld } from '../../support/index.ts';
import { FINAL_ANSWER, startModelServer, taskPrompt, toolsPrompt } from '../../support/model-server.ts';
import { KEYS, setUpRealAgents } from '../../support/real-agents.ts';

/** Each agent's settings on the host, what it must send with them, and its screen when it waits for a task. */
const AGENTS = [
  {
    tool: 'claude-code',
    files: { '.claude/settings.json': '{"model":"claude-opus-4-6"}' },
    instructions: '.claude/CLAUDE.md',
    model: 'claude-opus-4-6',
    headers: { 'x-api-key': KEYS.ANTHROPIC_API_KEY },
    ready: 'bypass permissions on',
  },
  {
    tool: 'codex',
    files: { '.codex/config.toml': 'model = "own-model"' },
    instructions: '.codex/AGENTS.md',
    model: 'own-model',
    headers: { authorization: `Bearer ${KEYS.OPENAI_API_KEY}` },
    ready: /YOLO mode.*own-model/is,
  },
  {
    tool: 'gemini-cli',
    files: { '.gemini/settings.json': '{"model":{"name":"gemini-2.5-pro"}}' },
    instructions: '.gemini/GEMINI.md',
    model: 'gemini-2.5-pro',
    headers: { 'x-goog-api-key': KEYS.GEMINI_API_KEY },
    ready: /YOLO.*Type your message/s,
  },
  {
    tool: 'opencode',
    files: { '.config/opencode/opencode.jsonc': '{"model":"anthropic/claude-haiku-4-5"} // mine' },
    instructions: '.config/opencode/AGENTS.md',
    model: 'claude-haiku-4-5',
    headers: { 'x-api-key': KEYS.ANTHROPIC_API_KEY },
    ready: /Ask anything.*auto/s,
  },
];

eachEngine(
  'the real agents',
  (engine) => {
    const world = useWorld(engine, { tools: AGENTS.map(({ tool }) => tool) });
    let server: Awaited<ReturnType<typeof startModelServer>>;
    let repo: string;
    // An image changes how an agent is installed, and not its accounts or its first screen.
    const testOnce = test.runIf(THOROUGH || engine.name === 'bubblewrap');

    beforeAll(async () => {
      server = await startModelServer();
      setUpRealAgents(world, server.url);
      for (const { tool, files, instructions } of AGENTS) {
        for (const [name, text] of Object.entries(files)) world.write(join(world.home, name), text);
        world.write(join(world.home, instructions), `A rule for ${tool}.`);
        world.write(
          join(world.home, instructions, '../skills/own-skill/SKILL.md'),
          '---\nname: own-skill\ndescription: Mine.\n---\n',
        );
      }
      pinAgents(world);
      shareAgentInstalls(world);

      repo = await world.repo();
      const key = join(world.root, 'signing-key');
      await world.ok('ssh-keygen', ['-q', '-t', 'ed25519', '-N', '', '-f', key]);
      const signers = world.write(`${key}.signers`, `test@example.com ${await world.ok('cat', [`${key}.pub`])}\n`);
      const signing = {
        'gpg.format': 'ssh',
        'user.signingKey': key,
        'commit.gpgSign': 'true',
        'gpg.ssh.allowedSignersFile': signers,
      };
      for (const pair of Object.entries(signing)) await world.git(repo, 'config', '--global', ...pair);
      await world.ok('ai', ['sandbox', 'create', 'work']);
    }, 900_000);
    afterAll(() => server.close());

    test.each(AGENTS)(
      "$tool commits, signed, with the user's model, rules and skills",
      async ({ tool, model, headers }) => {
        const prompt = taskPrompt(`touch ${tool} && git add ${tool} && git commit -qm 'By ${tool}'`);
        const result = await world.ai(['sandbox', 'agent', 'work', '--tool', tool, '-p', prompt]);
        expect(result, result.output).toMatchObject({ exitCode: 0, stdout: expect.stringContaining(FINAL_ANSWER) });
        expect(await world.git(repo, 'log', '-1', '--format=%s %G?', 'work')).toBe(`By ${tool} G`);
        const request = server.requests.findLast(
          ({ body }) => body.includes(prompt) && body.includes(`A rule for ${tool}.`),
        );
        expect(request.headers).toMatchObject(headers);
        for (const text of [model, 'own-skill', 'ai sandbox net work allow'])
          expect(request.path + request.body).toContain(text);
      },
    );

    // Only there is Claude Code installed on the host.
    if (engine.backend === 'bubblewrap') {
      test('Claude Code on the host works in a sandbox through the MCP server', async () => {
        const installs = join(world.state, 'agents');
        const { folder } = readdirSync(installs)
          .filter((name) => name.endsWith('.json'))
          .map((name) => JSON.parse(readFileSync(join(installs, name), 'utf8')))
          .find((pointer) => pointer.folder.startsWith('claude-code-'));
        const claude = join(installs, folder, 'bin/claude');
        const sandbox = 'mcp/by-claude';
        const prompt = toolsPrompt([
          ['mcp__sandbox__create', { name: 'by-claude' }],
          ['mcp__sandbox__write_file', { sandbox, path: 'made.txt', content: 'through MCP\n' }],
          ['mcp__sandbox__exec', { sandbox, command: 'git add made.txt && git commit -qm Made' }],
          ['mcp__sandbox__diff', { sandbox }],
        ]);
        // The scripted model is also its proxy, which lets nothing through.
        const env = { CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1', HTTPS_PROXY: server.url, NO_PROXY: '127.0.0.1' };
        await world.ok(claude, ['mcp', 'add', 'sandbox', '--', 'ai', 'sandbox', 'mcp'], { env });
        const args = ['-p', prompt, '--tools', '', '--allowedTools', 'mcp__sandbox'];
        // It would begin without the tools of a server that a busy machine starts slowly.
        const patient = { ...env, CLAUDE_CODE_MCP_STARTUP_WAIT_MS: '120000', MCP_TIMEOUT: '120000' };
        expect(await world.ok(claude, args, { env: patient })).toBe(FINAL_ANSWER);
        expect(await world.git(repo, 'show', `${sandbox}:made.txt`)).toBe('through MCP');
        const { tools, messages } = JSON.parse(
          server.requests.findLast(({ body }) => body.includes('tool_result')).body,
        );
        expect(tools.filter(({ name }) => !name.startsWith('mcp__sandbox__'))).toEqual([]);
        expect(JSON.stringify(messages)).toContain('+through MCP');
      });
    }

    testOnce('a running sandbox follows a change of account for Claude Code', async () => {
      world.write(join(world.bin, 'gcloud'), '#!/bin/sh\necho made-up-google\n', 0o755);
      const accounts = [
        [{ CLAUDE_CODE_OAUTH_TOKEN: 'made-up-oauth' }, '/v1/messages', { authorization: 'Bearer made-up-oauth' }],
        [
          { CLAUDE_CODE_USE_VERTEX: '1', ANTHROPIC_VERTEX_PROJECT_ID: 'mine', ANTHROPIC_VERTEX_BASE_URL: server.url },
          '/v1/projects/mine/',
          { authorization: 'Bearer made-up-google' },
        ],
        [
          {
            CLAUDE_CODE_USE_FOUNDRY: '1',
            ANTHROPIC_FOUNDRY_API_KEY: 'made-up-azure',
            ANTHROPIC_FOUNDRY_BASE_URL: `${server.url}/foundry`,
          },
          '/foundry/v1/messages',
          { 'x-api-key': 'made-up-azure' },
        ],
      ];
      for (const [env, path, headers] of accounts) {
        const args = ['sandbox', 'agent', 'work', '--tool', 'claude', '-p', taskPrompt('true')];
        expect(await world.ok('ai', args, { env: { ANTHROPIC_API_KEY: undefined, ...env } })).toBe(FINAL_ANSWER);
        expect(server.requests.at(-1)).toMatchObject({ path: expect.stringContaining(path), headers });
      }
    });

    testOnce.each(AGENTS)(
      '$tool starts in a terminal and runs a command with no question asked',
      async ({ tool, ready }) => {
        // A sandbox in which the agent has never run.
        const terminal = await world.terminal({ command: ['ai', 'sandbox', 'agent', tool, '--tool', tool] });
        await terminal.waitFor(ready, 90_000);
        const prompt = taskPrompt('git commit --allow-empty -qm typed');
        await terminal.sendKeys('-l', prompt);
        // Its end, which may be wrapped, and not an agent's own " now."
        await terminal.waitFor(new RegExp(String.raw`${prompt.slice(-12, -5)}\W+now\.`));
        // Keys that come at once are taken for a paste, in which Enter is a new line.
        await new Promise((resolve) => setTimeout(resolve, 500));
        await terminal.sendKeys('Enter');
        await terminal.waitFor(FINAL_ANSWER, 90_000);
        await world.ok('ai', ['sandbox', 'stop', tool]);
        expect(await world.git(repo, 'log', '-1', '--format=%s', tool)).toBe('typed');
      },
    );
  },
  ['bubblewrap', 'docker'],
);
