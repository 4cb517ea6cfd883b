import { join } from 'node:path';
import type { Variables } from '../../credentials/apis/api.ts';
import { bedrockRegion } from '../../credentials/apis/bedrock.ts';
import { gatewayUrl, PLACEHOLDER } from '../../credentials/providers.ts';
import { tidy } from '../../credentials/source.ts';
import { ACTIVITY_PROGRAM } from '../../shared/activity-protocol.ts';
import { INSIDE } from '../../shared/layout.ts';
import type { AgentDefinition, SettingsContext } from '../definition.ts';
import { type Narration, sum, toolStep } from '../narration.ts';
import { type Table, tableAt } from '../seed/merge.ts';

const SETTINGS = [
  'model',
  'modelSettings',
  'modelOverrides',
  'effortLevel',
  'alwaysThinkingEnabled',
  'outputStyle',
  'language',
  'theme',
  'attribution',
  'includeCoAuthoredBy',
  'enabledPlugins',
  'extraKnownMarketplaces',
];

const MODEL_VARIABLES = [
  'ANTHROPIC_MODEL',
  'ANTHROPIC_DEFAULT_OPUS_MODEL',
  'ANTHROPIC_DEFAULT_SONNET_MODEL',
  'ANTHROPIC_DEFAULT_HAIKU_MODEL',
  'CLAUDE_CODE_SUBAGENT_MODEL',
  'CLAUDE_CODE_EFFORT_LEVEL',
];

function reporting(state: string, matcher?: string): Table[] {
  return [
    { ...(matcher && { matcher }), hooks: [{ type: 'command', command: `${ACTIVITY_PROGRAM} ${state} claude-code` }] },
  ];
}

/** They tell the host whether it is at work. A turn that the user interrupts has no `Stop`, and ends in `idle_prompt`. */
const HOOKS = {
  SessionStart: reporting('waiting', 'startup|resume|clear'),
  UserPromptSubmit: reporting('working'),
  PreToolUse: reporting('waiting', 'AskUserQuestion|ExitPlanMode'),
  PostToolUse: reporting('working'),
  Notification: reporting('waiting', 'permission_prompt|idle_prompt|elicitation_dialog'),
  Stop: reporting('waiting'),
};

function gatewayVariables({ credentials, providerSettings }: SettingsContext, variables: Variables): Table {
  if (credentials.get('bedrock')) {
    return {
      CLAUDE_CODE_USE_BEDROCK: '1',
      CLAUDE_CODE_SKIP_BEDROCK_AUTH: '1',
      ANTHROPIC_BEDROCK_BASE_URL: gatewayUrl('bedrock'),
      // The ids of its default models depend on the region.
      AWS_REGION: bedrockRegion({ settings: providerSettings.bedrock ?? {}, variables }),
    };
  }
  if (credentials.get('vertex')) {
    return {
      CLAUDE_CODE_USE_VERTEX: '1',
      CLAUDE_CODE_SKIP_VERTEX_AUTH: '1',
      ANTHROPIC_VERTEX_BASE_URL: `${gatewayUrl('vertex')}/v1`,
      // The gateway puts in the host's project and region.
      ANTHROPIC_VERTEX_PROJECT_ID: PLACEHOLDER,
      CLOUD_ML_REGION: 'global',
    };
  }
  if (credentials.get('azure')) {
    return {
      CLAUDE_CODE_USE_FOUNDRY: '1',
      ANTHROPIC_FOUNDRY_BASE_URL: `${gatewayUrl('azure')}/anthropic`,
      ANTHROPIC_FOUNDRY_API_KEY: PLACEHOLDER,
    };
  }
  if (!credentials.has('anthropic')) return {};
  // ANTHROPIC_API_KEY would make it ask whether to use the key.
  const token = credentials.get('anthropic')?.subscription ? 'CLAUDE_CODE_OAUTH_TOKEN' : 'ANTHROPIC_AUTH_TOKEN';
  return { ANTHROPIC_BASE_URL: gatewayUrl('anthropic'), [token]: PLACEHOLDER };
}

async function settings(context: SettingsContext): Promise<Record<string, Table>> {
  const { read, carry, env, repoRoot = '' } = context;
  const host = await read('settings.json');
  const variables = tidy({ ...env, ...tableAt(host.env) });
  const state = await read(join(env.CLAUDE_CONFIG_DIR ? '.' : '..', '.claude.json'));
  return {
    'settings.json': {
      ...carry(host, SETTINGS),
      permissions: carry(host.permissions, ['deny']),
      env: { ...carry(variables, MODEL_VARIABLES), ...gatewayVariables(context, variables) },
      hooks: HOOKS,
      skipDangerousModePermissionPrompt: true,
      enableAllProjectMcpServers: true,
    },
    '.claude.json': {
      ...carry(state, ['mcpServers', 'theme', 'editorMode']),
      hasCompletedOnboarding: true,
      projects: {
        [INSIDE.workspace]: {
          ...carry(tableAt(state, 'projects', repoRoot), ['mcpServers', 'disabledMcpServers']),
          hasTrustDialogAccepted: true,
          hasClaudeMdExternalIncludesApproved: true,
        },
      },
    },
  };
}

/** Turns a line of `stream-json` into what `--print` shows, with the steps on the way as stderr. */
function narrate(line: string): Narration {
  const { type, result, errors, message, modelUsage } = JSON.parse(line);
  if (type === 'result') {
    const models = Object.values(tableAt(modelUsage)).map((usage) => tableAt(usage));
    const total = (...keys: string[]): number => sum(...models.flatMap((usage) => keys.map((key) => usage[key])));
    const input = total('inputTokens', 'cacheReadInputTokens', 'cacheCreationInputTokens');
    return { stdout: `${result ?? errors.join('\n')}\n`, tokens: { input, output: total('outputTokens') } };
  }
  if (type !== 'assistant') return {};
  const calls = (message.content as Table[]).filter((block) => block.type === 'tool_use');
  const usage = tableAt(message.usage);
  const input = sum(usage.input_tokens, usage.cache_read_input_tokens, usage.cache_creation_input_tokens);
  return {
    stderr: calls.map((call) => toolStep(call.name, call.input)).join(''),
    tokens: { part: String(message.id), input, output: sum(usage.output_tokens) },
  };
}

export const claudeCode: AgentDefinition = {
  name: 'claude-code',
  title: 'Claude Code',
  command: 'claude',
  install: { npm: '@anthropic-ai/claude-code' },
  versionArgs: ['--version'],
  configFolder: '.claude',
  movedTo: (env) => env.CLAUDE_CONFIG_DIR,
  copy: [
    '*.md',
    'rules',
    'skills',
    'commands',
    'agents',
    'output-styles',
    'plugins/installed_plugins.json',
    'plugins/known_marketplaces.json',
    'plugins/cache',
    'plugins/marketplaces',
  ],
  instructions: { file: 'CLAUDE.md' },
  settings,
  env: {
    // This moves `.claude.json` into the folder too.
    CLAUDE_CONFIG_DIR: `${INSIDE.home}/.claude`,
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
    // Without it, yolo mode is refused when the host's user is root.
    IS_SANDBOX: '1',
  },
  providers: ['anthropic', 'bedrock', 'vertex', 'azure'],
  subscription: 'anthropic',
  hosts: ['api.anthropic.com'],
  login: {
    argv: ['claude', 'auth', 'login'],
    credentialFile: '.claude/.credentials.json',
    hosts: ['api.anthropic.com', 'platform.claude.com'],
    pageHosts: ['claude.com', 'claude.ai'],
  },
  yolo: ['--dangerously-skip-permissions'],
  alias: 'cy',
  headless: ['--dangerously-skip-permissions', '--print'],
  events: { args: ['--output-format', 'stream-json', '--verbose'], narrate },
  setup: [],
};
