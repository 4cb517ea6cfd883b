import { claudeConfig } from '../agent-configs.ts';
import { type Api, bearer, cloudName, under } from './api.ts';

const AUDIENCE = 'https://cognitiveservices.azure.com';
const MINT = ['az', 'account', 'get-access-token', `--resource=${AUDIENCE}`, '--query=accessToken', '--output=tsv'];

/** One Foundry or Azure OpenAI resource, which serves each vendor's API under a prefix. */
export const azure: Api = {
  keys: ['ANTHROPIC_FOUNDRY_AUTH_TOKEN', 'ANTHROPIC_FOUNDRY_API_KEY', 'AZURE_OPENAI_API_KEY'],
  companions: /^(ANTHROPIC_FOUNDRY_\w+|AZURE_CONFIG_DIR)$/,
  configs: [claudeConfig],
  cloud: { cli: 'az', switches: { 'claude-code': 'CLAUDE_CODE_USE_FOUNDRY' } },
  calls: [
    /^POST \/anthropic\/v1\/messages(\/count_tokens)?$/,
    /^POST \/openai\/v1\/(responses(\/compact)?|chat\/completions)$/,
  ],
  async authorize(call, { key, keyName, variables, settings, mint }) {
    const where = 'ANTHROPIC_FOUNDRY_RESOURCE, or base_url under [credentials.azure]';
    const base =
      settings.base_url ??
      variables.ANTHROPIC_FOUNDRY_BASE_URL ??
      `https://${cloudName(variables.ANTHROPIC_FOUNDRY_RESOURCE, where)}.services.ai.azure.com`;
    // A company's gateway in front of Foundry stands for the `/anthropic` prefix too, whatever its own path is.
    const whole = !settings.base_url && variables.ANTHROPIC_FOUNDRY_BASE_URL;
    const url = whole
      ? under(base, call.path.replace(/^\/anthropic/, ''), call.query)
      : under(base.replace(/\/(anthropic|openai)(\/v1)?\/?$/, ''), call.path, call.query);
    const secret = key ?? (await mint(MINT));
    // Entra ID's tokens are JWTs, and a resource's keys never are.
    const isToken = !key || keyName === 'ANTHROPIC_FOUNDRY_AUTH_TOKEN' || secret.startsWith('eyJ');
    const keyHeader = call.path.startsWith('/anthropic/') ? 'x-api-key' : 'api-key';
    return { url, headers: isToken ? bearer(secret) : { [keyHeader]: secret }, secrets: [secret] };
  },
};
