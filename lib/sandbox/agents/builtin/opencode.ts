import { join } from 'node:path';
import { gatewayUrl, PLACEHOLDER } from '../../credentials/providers.ts';
import type { AgentDefinition, SettingsContext } from '../definition.ts';
import { type Narration, sum, toolStep } from '../narration.ts';
import { type Table, tableAt } from '../seed/merge.ts';

const SETTINGS = [
  'model',
  'small_model',
  'default_agent',
  'agent',
  'command',
  'instructions',
  'mcp',
  'plugin',
  'provider',
];

/** Its name for each provider, and the path that its client expects a base URL to end in. */
const PROVIDERS: Record<string, { id: string; path: string }> = {
  anthropic: { id: 'anthropic', path: '/v1' },
  openai: { id: 'openai', path: '/v1' },
  gemini: { id: 'google', path: '/v1beta' },
};

async function settings({ read, carry, credentials }: SettingsContext): Promise<Record<string, Table>> {
  const own = carry({ ...(await read('opencode.json')), ...(await read('opencode.jsonc')) }, SETTINGS);
  const provider = tableAt(own.provider);
  const disabled: string[] = [];
  // With no credential at all, any of them may yet be supplied.
  const none = ![...credentials.values()].some(Boolean);
  for (const [name, source] of credentials) {
    const [known, credential] = [PROVIDERS[name], source ?? none];
    // It picks its default model among the providers that have a key, and would take another agent's placeholder for one.
    if (known && !credential) disabled.push(known.id);
    if (!known || !credential) continue;
    const options = { ...tableAt(provider, known.id, 'options'), baseURL: gatewayUrl(name) + known.path };
    provider[known.id] = { ...tableAt(provider, known.id), options: { ...options, apiKey: PLACEHOLDER } };
  }
  return {
    'opencode.json': { ...own, provider, disabled_providers: disabled, autoupdate: false },
    'tui.json': carry(await read('tui.json'), ['theme', 'keybinds']),
  };
}

function narrate(line: string): Narration {
  const { type, part, error } = JSON.parse(line);
  if (type === 'text') return { stdout: `${part.text}\n` };
  if (type === 'tool_use') return { stderr: toolStep(part.tool, part.state.input) };
  if (type === 'error') return { stderr: `${error.data?.message ?? error.name}\n` };
  if (type !== 'step_finish') return {};
  const { input, output, reasoning, cache } = part.tokens;
  return { tokens: { part: part.id, input: sum(input, cache?.read, cache?.write), output: sum(output, reasoning) } };
}

export const opencode: AgentDefinition = {
  name: 'opencode',
  title: 'OpenCode',
  command: 'opencode',
  install: { npm: 'opencode-ai' },
  versionArgs: ['--version'],
  configFolder: '.config/opencode',
  movedTo: (env) => env.XDG_CONFIG_HOME && join(env.XDG_CONFIG_HOME, 'opencode'),
  copy: [
    '*.md',
    'package.json',
    ...['skill', 'command', 'agent', 'plugin', 'tool', 'theme'].flatMap((one) => [one, `${one}s`]),
  ],
  instructions: { file: 'AGENTS.md', sources: ['AGENTS.md', '~/.claude/CLAUDE.md'] },
  settings,
  env: {},
  providers: ['anthropic', 'openai', 'gemini'],
  hosts: ['models.opencode.ai'],
  yolo: ['--auto'],
  alias: 'oy',
  headless: ['run', '--auto'],
  events: { args: ['--format', 'json'], narrate },
  setup: [],
};
