import type { AgentDefinition } from '../definition.ts';

export const geminiCli: AgentDefinition = {
  name: 'gemini-cli',
  title: 'Gemini CLI',
  command: 'gemini',
  install: { npm: '@google/gemini-cli' },
  versionArgs: ['--version'],
  configFolder: '.gemini',
  providers: ['gemini'],
  hosts: ['generativelanguage.googleapis.com'],
  login: {
    // It has no command for this, and signs in when it starts.
    argv: ['env', 'GOOGLE_GENAI_USE_GCA=true', 'gemini'],
    credentialFile: '.gemini/oauth_creds.json',
    hosts: ['accounts.google.com', 'oauth2.googleapis.com', 'www.googleapis.com', 'cloudcode-pa.googleapis.com'],
  },
  yolo: ['--yolo'],
  headless: ['--yolo', '--prompt={prompt}'],
  setup: [],
};
