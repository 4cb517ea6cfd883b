import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  realpathSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { parse } from 'smol-toml';
import { expect, onTestFinished, test, vi } from 'vitest';
import { findAgent } from '../../../../lib/sandbox/agents/resolve.ts';
import { applySeed } from '../../../../lib/sandbox/agents/seed/apply.ts';
import { agentSeed, homeSeed } from '../../../../lib/sandbox/agents/seed/gather.ts';

function user(files) {
  const home = realpathSync(mkdtempSync(join(tmpdir(), 'seed-')));
  vi.stubEnv('AGENT_INFRA_HOME', join(home, '.agent-infra'));
  onTestFinished(() => {
    vi.unstubAllEnvs();
    rmSync(home, { recursive: true });
  });
  const at = (name) => {
    mkdirSync(dirname(join(home, name)), { recursive: true });
    return join(home, name);
  };
  const write = (more) => {
    for (const [name, text] of Object.entries(more)) {
      writeFileSync(at(name), (typeof text === 'string' ? text : JSON.stringify(text)).replaceAll('$HOME', home));
    }
  };
  write(files);
  const source = { env: { HOME: home }, repoRoot: join(home, 'app'), writable: [join(home, 'worktree')] };
  const pending = (name) => {
    const agent = findAgent({ agents: {} }, name);
    const credentials = new Map([[agent.providers[0], { subscription: false }]]);
    return agentSeed(agent, { ...source, credentials, providerSettings: {} }, 'Briefing.\n');
  };
  const seed = async (name) => {
    const { seed, leftOut } = await (await pending(name)).read();
    return { leftOut, names: Object.keys(seed.files).sort(), problems: await applySeed(at('in'), seed), seed };
  };
  const link = (name, target) => symlinkSync(join(home, target), at(name));
  return { at, write, link, source, pending, seed, read: (name) => readFileSync(at(name), 'utf8') };
}

test("Claude Code gets the user's model, instructions, plugins and servers, and none of their secrets", async () => {
  const { seed, read } = user({
    '.claude/settings.json': {
      model: 'opus',
      apiKeyHelper: 'echo SECRET',
      hooks: { Stop: 'SECRET' },
      env: { ANTHROPIC_API_KEY: 'SECRET', OTHER: 'SECRET', CLAUDE_CODE_EFFORT_LEVEL: 'high' },
    },
    '.claude.json': {
      primaryApiKey: 'SECRET',
      mcpServers: { db: { command: 'db', env: { URL: 'SECRET' } } },
      projects: { '$HOME/app': { mcpServers: { own: { command: '$HOME/app/mcp' } } }, '/SECRET': {} },
    },
    '.claude/.credentials.json': 'SECRET',
    '.claude/CLAUDE.md': 'Read $HOME/.claude/notes.md',
    '.claude/skills/a/SKILL.md': 'skill',
    '.claude/skills/a/.env': 'SECRET',
    '.claude/plugins/cache/m/p/.mcp.json': { p: { url: 'https://example.com', headers: { A: 'SECRET' } } },
    '.claude/plugins/marketplaces/m/.git/config': 'SECRET',
    '.claude/plugins/installed_plugins.json': { installPath: '$HOME/.claude/plugins/cache/m/p' },
  });
  const { names, leftOut } = await seed('claude');
  expect([...names, 'settings.json', '.claude.json'].map((name) => read(`in/${name}`)).join()).not.toContain('SECRET');
  expect(leftOut).toEqual(expect.arrayContaining(['mcpServers.db.env.URL', 'skills/a/.env']));
  expect(JSON.parse(read('in/settings.json'))).toMatchObject({
    model: 'opus',
    env: { CLAUDE_CODE_EFFORT_LEVEL: 'high' },
  });
  expect(JSON.parse(read('in/.claude.json'))).toMatchObject({
    mcpServers: { db: { command: 'db' } },
    projects: { '/workspace': { mcpServers: { own: { command: '/workspace/mcp' } } } },
  });
  expect(read('in/CLAUDE.md')).toBe('Read /home/devuser/.claude/notes.md\nBriefing.\n');
  expect(read('in/plugins/installed_plugins.json')).toContain('"/home/devuser/.claude/plugins/cache/m/p"');
});

test('host changes follow, except where the sandbox changed the same file or key', async () => {
  const { seed, write, read, at, pending } = user({
    '.codex/config.toml': '\uFEFFmodel = "a"\r\nmodel_reasoning_effort = "low"\r\npersonality = "dry"\r\n',
    ...Object.fromEntries(['follows', 'edited', 'dropped', 'deleted'].map((name) => [`.codex/prompts/${name}`, 'one'])),
  });
  const first = await seed('codex');
  expect((await pending('codex')).stamp).toBe(first.seed.stamp);
  write({ 'in/config.toml': read('in/config.toml').replace('"a"', '"inside"'), 'in/prompts/edited': 'inside' });
  rmSync(at('in/prompts/deleted'));
  rmSync(at('.codex/prompts/dropped'));
  write(Object.fromEntries(['follows', 'edited', 'deleted'].map((name) => [`.codex/prompts/${name}`, 'second'])));
  expect((await pending('codex')).stamp).not.toBe(first.seed.stamp);
  write({ '.codex/config.toml': 'model = "b"\nmodel_reasoning_effort = "high"' });
  await seed('codex');
  const config = parse(read('in/config.toml'));
  expect([config.model, config.model_reasoning_effort, config.personality]).toEqual(['inside', 'high', undefined]);
  expect([read('in/prompts/follows'), read('in/prompts/edited')]).toEqual(['second', 'inside']);
  expect([existsSync(at('in/prompts/dropped')), existsSync(at('in/prompts/deleted'))]).toEqual([false, false]);
});

test('a broken file on either side is named, and neither quoted nor overwritten', async () => {
  const { seed, write, read } = user({ '.gemini/settings.json': '{\n"key": SECRET', 'in/trustedFolders.json': '{' });
  const { leftOut, problems } = await seed('gemini');
  expect(leftOut.join()).toMatch(/settings\.json \(line 2 is not valid JSON\)$/);
  expect(problems.join()).toContain('trustedFolders.json');
  expect(read('in/trustedFolders.json')).toBe('{');
  write({ '.gemini/settings.json': '{ // mine\n"model": {"name": "flash"},}', 'in/trustedFolders.json': '{}' });
  expect((await seed('gemini')).problems).toEqual([]);
  expect(JSON.parse(read('in/settings.json')).model.name).toBe('flash');
  expect(read('in/trustedFolders.json')).toContain('/workspace');
});

test("the user's links are resolved, but not those to keys, out of a plugin, or of a sandbox's making", async () => {
  const { seed, link } = user({ 'repo/skill/SKILL.md': 'a', '.ssh/work': 'b', diary: 'c', 'worktree/s/SKILL.md': 'd' });
  link('.claude/skills/linked', 'repo/skill');
  link('repo/skill/loop', 'repo/skill');
  link('.claude/skills/key', '.ssh/work');
  link('.claude/skills/everything', '');
  link('.claude/skills/gone', 'nowhere');
  link('.claude/plugins/cache/p/out', 'diary');
  link('.claude/skills/writable', 'worktree/s');
  link('worktree/planted', 'diary');
  link('.claude/skills/by-way-of', 'worktree/planted');
  expect((await seed('claude')).names).toEqual(['CLAUDE.md', 'skills/linked/SKILL.md']);
});

test('dotfiles and shared skills go to the home folder', async () => {
  const { source, link, at, read } = user({ vimrc: 'set nu', '.npmrc': 'SECRET', '.agents/skills/a/SKILL.md': 'a' });
  expect(homeSeed(source, false).empty).toBe(true);
  link('.agent-infra/dotfiles/.vimrc', 'vimrc');
  link('.agent-infra/dotfiles/.npmrc', '.npmrc');
  const { seed, leftOut } = await homeSeed(source, true).read();
  await applySeed(at('in'), seed);
  expect([Object.keys(seed.files), leftOut]).toEqual([['.agents/skills/a/SKILL.md', '.vimrc'], ['.npmrc']]);
  expect(read('in/.vimrc')).toBe('set nu');
});

test("a Codex subagent's own MCP servers lose their secrets too", async () => {
  const { seed, read } = user({
    '.codex/agents/db.toml': 'model = "own"\n[mcp_servers.db]\ncommand = "db"\nenv.URL = "SECRET"\n',
  });
  await seed('codex');
  expect(parse(read('in/agents/db.toml'))).toEqual({ model: 'own', mcp_servers: { db: { command: 'db', env: {} } } });
});
