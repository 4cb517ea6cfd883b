import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, onTestFinished, test, vi } from 'vitest';
import { agentImageSteps } from '../../../lib/sandbox/agents/install.ts';
import { findAgent, resolveAgents } from '../../../lib/sandbox/agents/resolve.ts';
import { headlessCommand } from '../../../lib/sandbox/agents/run.ts';
import { withFiles } from '../config/files.ts';

const names = (agents) => agents.map(({ name }) => name);

test("without `tools`, a sandbox gets the agents on the host's PATH and the user's own", async () => {
  const { load, home } = withFiles({ user: '[agents.mine]\nyolo = []\n[agents.opencode]\nnpm = "opencode-ai@1.19.5"' });
  writeFileSync(join(home, 'gemini'), '');
  vi.stubEnv('PATH', home);
  onTestFinished(() => void vi.unstubAllEnvs());
  expect(names(resolveAgents(await load()))).toEqual(['gemini-cli', 'mine']);
});

test('a name works in any letter case and as the program, and a slip gets a suggestion', () => {
  expect(names(resolveAgents({ agents: {}, tools: ['claude', ' Claude-Code'] }))).toEqual(['claude-code']);
  expect(() => findAgent({ agents: {} }, 'codx')).toThrow('did you mean "codex"');
});

test('a pinned version changes the layer of that agent alone, and the order of `tools` changes none', () => {
  const steps = (tools, agents = {}) => agentImageSteps(resolveAgents({ tools, agents }));
  const [claude, codex] = steps(['claude', 'codex']);
  expect(steps(['codex', 'claude'])).toEqual([claude, codex]);
  const pinned = steps(['claude', 'codex'], { codex: { npm: '@openai/codex@0.1.2' } });
  expect(pinned[0]).toEqual(claude);
  expect(pinned[1].script).toContain(' @openai/codex@0.1.2');
});

test.each([
  'config_folder = "../x"',
  'copy = ["/etc"]',
  'npm = "--force"',
  'npm = "a@https://example.com/a"',
  'command = "a b"',
])('refuses %s', async (line) => {
  await expect(withFiles({ user: `[agents.a]\n${line}` }).load()).rejects.toMatchObject({ code: 'INVALID_CONFIG' });
});

test("a repository's agent needs trust", async () => {
  const { load } = withFiles({ repo: '[agents.codex]\nnpm = "other"' });
  await expect(load()).rejects.toMatchObject({ code: 'UNTRUSTED_CONFIG' });
});

test('any task stays one argument', () => {
  const agent = findAgent({ agents: { a: { headless: ['--message={prompt}'] } } }, 'a');
  const part = fc.constantFrom('$&', "$'", '{prompt}', ' ', '\n', '"', '--', 'é');
  const property = fc.property(fc.string({ unit: part }), (text) => {
    expect(headlessCommand(agent, { prompt: `x${text}` }).argv).toEqual(['a', `--message=x${text}`]);
  });
  fc.assert(property, { seed: 1 });
});
