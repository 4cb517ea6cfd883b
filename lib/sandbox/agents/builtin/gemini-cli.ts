import { join } from 'node:path';
import { gatewayUrl, PLACEHOLDER } from '../../credentials/providers.ts';
import { INSIDE } from '../../shared/layout.ts';
import type { AgentDefinition, SettingsContext } from '../definition.ts';
import { type Narration, sum, toolStep } from '../narration.ts';
import type { Table } from '../seed/merge.ts';

async function settings({ read, carry, env, credentials }: SettingsContext): Promise<Record<string, Table>> {
  const host = await read('settings.json');
  const direct = credentials.get('gemini')?.subscription ? 'oauth-personal' : 'gemini-api-key';
  return {
    'settings.json': {
      ...carry(host, ['model', 'modelConfigs', 'mcpServers', 'skills', 'agents']),
      ...(env.GEMINI_MODEL && { model: { ...carry(host.model, ['maxSessionTurns']), name: env.GEMINI_MODEL } }),
      context: carry(host.context, ['fileName']),
      ui: carry(host.ui, ['theme', 'customThemes']),
      general: {
        ...carry(host.general, ['vimMode', 'previewFeatures']),
        enableAutoUpdate: false,
        enableAutoUpdateNotification: false,
      },
      ide: { hasSeenNudge: true },
      privacy: { usageStatisticsEnabled: false },
      security: { auth: { selectedType: credentials.get('vertex') ? 'vertex-ai' : direct } },
    },
    'trustedFolders.json': { [INSIDE.workspace]: 'TRUST_FOLDER' },
  };
}

function accountEnv(credentials: SettingsContext['credentials']): Record<string, string> {
  if (credentials.get('vertex')) return { GOOGLE_VERTEX_BASE_URL: gatewayUrl('vertex'), GOOGLE_API_KEY: PLACEHOLDER };
  if (!credentials.get('gemini')?.subscription) return {};
  return {
    CODE_ASSIST_ENDPOINT: gatewayUrl('gemini'),
    GOOGLE_GENAI_USE_GCA: 'true',
    GOOGLE_CLOUD_ACCESS_TOKEN: PLACEHOLDER,
  };
}

function narrate(line: string): Narration {
  const { type, role, content, tool_name, parameters, message, error, stats } = JSON.parse(line);
  if (type === 'message' && role === 'assistant') return { stdout: content };
  if (type === 'tool_use') return { stderr: toolStep(tool_name, parameters) };
  if (type === 'error') return { stderr: `${message}\n` };
  if (type !== 'result') return {};
  const input = sum(stats?.input_tokens);
  // Its `output_tokens` leaves thoughts out.
  const output = Math.max(sum(stats?.output_tokens), sum(stats?.total_tokens) - input);
  return { stdout: '\n', stderr: error && `${error.message}\n`, tokens: { input, output } };
}

export const geminiCli: AgentDefinition = {
  name: 'gemini-cli',
  title: 'Gemini CLI',
  command: 'gemini',
  install: { npm: '@google/gemini-cli' },
  versionArgs: ['--version'],
  configFolder: '.gemini',
  movedTo: (env) => env.GEMINI_CLI_HOME && join(env.GEMINI_CLI_HOME, '.gemini'),
  copy: ['*.md', 'skills', 'commands', 'agents', 'extensions'],
  instructions: { file: 'GEMINI.md' },
  settings,
  env: { GOOGLE_GEMINI_BASE_URL: gatewayUrl('gemini'), GEMINI_API_KEY: PLACEHOLDER },
  accountEnv,
  providers: ['gemini', 'vertex'],
  subscription: 'gemini',
  hosts: ['generativelanguage.googleapis.com'],
  login: {
    // It has no command for this, but signs in before it lists sessions, once asked whether to open a browser.
    argv: ['sh', '-c', 'echo y | GOOGLE_GENAI_USE_GCA=true gemini --list-sessions >/dev/null'],
    credentialFile: '.gemini/oauth_creds.json',
    hosts: ['oauth2.googleapis.com', 'www.googleapis.com', 'cloudcode-pa.googleapis.com'],
    pageHosts: ['accounts.google.com'],
    clientScript: `cd "$(dirname "$(realpath "$(command -v gemini)")")" && for name in ID SECRET; do
      grep -hE "^var OAUTH_CLIENT_$name = " *.js | head -n 1 | cut -d '"' -f 2; done`,
  },
  yolo: ['--yolo'],
  alias: 'gy',
  headless: ['--yolo'],
  events: { args: ['--output-format', 'stream-json'], short: '-o', narrate },
  setup: [],
};
