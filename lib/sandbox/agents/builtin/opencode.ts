import type { AgentDefinition } from '../definition.ts';

export const opencode: AgentDefinition = {
  name: 'opencode',
  title: 'OpenCode',
  command: 'opencode',
  install: { npm: 'opencode-ai' },
  versionArgs: ['--version'],
  configFolder: '.config/opencode',
  providers: ['anthropic', 'openai', 'gemini'],
  hosts: ['models.opencode.ai'],
  login: {
    argv: ['opencode', 'auth', 'login'],
    credentialFile: '.local/share/opencode/auth.json',
    hosts: ['opencode.ai', 'auth.openai.com', 'chatgpt.com'],
    callbackPort: 1455,
  },
  yolo: ['--auto'],
  headless: ['run', '--auto', '--', '{prompt}'],
  setup: [],
};
