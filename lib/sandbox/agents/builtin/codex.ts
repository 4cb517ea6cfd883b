import type { AgentDefinition } from '../definition.ts';

export const codex: AgentDefinition = {
  name: 'codex',
  title: 'Codex',
  command: 'codex',
  install: { npm: '@openai/codex' },
  versionArgs: ['--version'],
  configFolder: '.codex',
  providers: ['openai'],
  hosts: ['api.openai.com', 'chatgpt.com'],
  login: {
    argv: ['codex', 'login'],
    credentialFile: '.codex/auth.json',
    hosts: ['auth.openai.com', 'chatgpt.com'],
    callbackPort: 1455,
  },
  // Its daemon would copy the whole program, 400 MB, into each sandbox's settings folder.
  yolo: ['--yolo', '--no-daemon'],
  headless: ['exec', '--yolo', '--', '{prompt}'],
  setup: [],
};
