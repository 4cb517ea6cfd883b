import { SandboxError } from '../shared/errors.ts';
import type { ProviderId } from './providers.ts';

const WAYS: Record<ProviderId, string> = {
  anthropic: 'set ANTHROPIC_API_KEY, or run `ai sandbox login claude-code`',
  openai: 'set OPENAI_API_KEY, or run `ai sandbox login codex`',
  gemini: 'set GEMINI_API_KEY, or run `ai sandbox login gemini-cli`',
  bedrock: 'set CLAUDE_CODE_USE_BEDROCK=1 and AWS_REGION',
  vertex: 'set project under [credentials.vertex]',
  azure: 'set base_url under [credentials.azure]',
};

/** What an agent shows when the host has nothing to call its provider with. */
export function missingCredential(provider: ProviderId): SandboxError {
  const hint = `On the host, ${WAYS[provider]}. The next \`ai sandbox exec\` or \`agent\` on this sandbox supplies it.`;
  return new SandboxError('NEEDS_CREDENTIALS', `This sandbox needs credentials for ${provider}.`, hint);
}
