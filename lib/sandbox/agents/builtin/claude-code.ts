import type { AgentDefinition } from '../definition.ts';

export const claudeCode: AgentDefinition = {
  name: 'claude-code',
  title: 'Claude Code',
  command: 'claude',
  install: { npm: '@anthropic-ai/claude-code' },
  versionArgs: ['--version'],
  configFolder: '.claude',
  providers: ['anthropic'],
  hosts: ['api.anthropic.com'],
  login: {
    argv: ['claude', 'auth', 'login'],
    credentialFile: '.claude/.credentials.json',
    hosts: ['api.anthropic.com', 'claude.ai', 'platform.claude.com'],
  },
  yolo: ['--dangerously-skip-permissions'],
  headless: ['--dangerously-skip-permissions', '--print', '--', '{prompt}'],
  setup: [],
};
