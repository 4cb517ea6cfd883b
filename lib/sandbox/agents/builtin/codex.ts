import { gatewayUrl, PLACEHOLDER } from '../../credentials/providers.ts';
import { INSIDE } from '../../shared/layout.ts';
import type { AgentDefinition, SettingsContext } from '../definition.ts';
import { type Narration, sum, toolStep } from '../narration.ts';
import { type Table, tableAt } from '../seed/merge.ts';

const SETTINGS = [
  'model',
  'review_model',
  'model_reasoning_effort',
  'plan_mode_reasoning_effort',
  'model_reasoning_summary',
  'model_verbosity',
  'model_context_window',
  'model_auto_compact_token_limit',
  'service_tier',
  'personality',
  'developer_instructions',
  'project_doc_fallback_filenames',
  'notice',
  'mcp_servers',
  'skills',
  'plugins',
  'marketplaces',
];

const KEY_VARIABLE = 'AGENT_INFRA_PLACEHOLDER';

async function settings({ read, carry, credentials }: SettingsContext): Promise<Record<string, Table>> {
  const host = await read('config.toml');
  const own = carry({ ...host, ...tableAt(host, 'profiles', String(host.profile)) }, SETTINGS);
  const root = credentials.get('azure') ? `${gatewayUrl('azure')}/openai` : gatewayUrl('openai');
  // A provider of our own also skips the sign-in screen, and the WebSocket that the built-in one tries first.
  const gateway = { name: 'agent-infra', base_url: `${root}/v1`, env_key: KEY_VARIABLE };
  return {
    'config.toml': {
      ...own,
      ...(credentials.has('openai')
        ? { model_provider: 'agent-infra', model_providers: { 'agent-infra': gateway } }
        : carry(host, ['model_provider', 'model_providers'])),
      check_for_update_on_startup: false,
      analytics: { enabled: false },
      features: { plugins: own.plugins !== undefined },
      projects: { [INSIDE.workspace]: { trust_level: 'trusted' } },
    },
  };
}

function narrate(line: string): Narration {
  const { type, item, usage, message } = JSON.parse(line);
  if (type === 'turn.completed')
    return { tokens: { input: sum(usage.input_tokens), output: sum(usage.output_tokens) } };
  if (type === 'error') return { stderr: `${message}\n` };
  if (type === 'item.started' && item.command) return { stderr: toolStep('exec', { command: item.command }) };
  if (type !== 'item.completed') return {};
  if (item.type === 'agent_message') return { stdout: `${item.text}\n` };
  if (item.type === 'error') return { stderr: `${item.message}\n` };
  if (item.type === 'mcp_tool_call') return { stderr: toolStep(item.tool, item.arguments) };
  return { stderr: ((item.changes ?? []) as Table[]).map(({ kind, path }) => toolStep(kind, { path })).join('') };
}

export const codex: AgentDefinition = {
  name: 'codex',
  title: 'Codex',
  command: 'codex',
  install: { npm: '@openai/codex' },
  versionArgs: ['--version'],
  configFolder: '.codex',
  movedTo: (env) => env.CODEX_HOME,
  copy: ['skills', 'prompts', 'rules', 'agents', 'plugins/cache'],
  instructions: { file: 'AGENTS.md', sources: ['AGENTS.override.md', 'AGENTS.md'] },
  settings,
  env: { [KEY_VARIABLE]: PLACEHOLDER },
  providers: ['openai', 'azure'],
  subscription: 'openai',
  hosts: ['api.openai.com', 'chatgpt.com'],
  login: {
    argv: ['codex', 'login'],
    credentialFile: '.codex/auth.json',
    hosts: ['auth.openai.com'],
    pageHosts: ['auth.openai.com'],
  },
  // Its daemon would copy the whole program, 400 MB, into each sandbox's settings folder.
  yolo: ['--yolo', '--no-daemon'],
  alias: 'xy',
  headless: ['exec', '--yolo'],
  events: { args: ['--json'], narrate },
  setup: [],
};
