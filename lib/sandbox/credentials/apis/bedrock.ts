import { claudeConfig } from '../agent-configs.ts';
import { type Account, type Api, bearer, cloudName, under } from './api.ts';
import type { AwsIdentity } from './aws-signature.ts';

/** A model's id, or its ARN with the colons and the one slash escaped or not. */
const MODEL_ID = String.raw`\w(?:[\w.:-]|%3[Aa])*(?:%2[Ff]\w(?:[\w.:-]|%3[Aa])*)?`;

async function identityOf({ key = '', keyName, variables, settings, mint }: Account): Promise<AwsIdentity> {
  if (keyName === 'AWS_ACCESS_KEY_ID') {
    const { AWS_SECRET_ACCESS_KEY: secretAccessKey = '', AWS_SESSION_TOKEN: sessionToken } = variables;
    return { accessKeyId: key, secretAccessKey, sessionToken };
  }
  const profile = settings.profile ? [`--profile=${settings.profile}`] : [];
  const found = JSON.parse(await mint(['aws', 'configure', 'export-credentials', '--format=process', ...profile]));
  return { accessKeyId: found.AccessKeyId, secretAccessKey: found.SecretAccessKey, sessionToken: found.SessionToken };
}

export const bedrock: Api = {
  keys: ['AWS_BEARER_TOKEN_BEDROCK', 'AWS_ACCESS_KEY_ID'],
  companions: /^(AWS_\w+|ANTHROPIC_BEDROCK_BASE_URL)$/,
  configs: [claudeConfig],
  cloud: { cli: 'aws', switches: { 'claude-code': 'CLAUDE_CODE_USE_BEDROCK' } },
  calls: [
    new RegExp(`^POST /model/${MODEL_ID}/(invoke|invoke-with-response-stream|converse|converse-stream|count-tokens)$`),
  ],
  async authorize(call, account) {
    const { key, keyName, variables, settings } = account;
    const region = cloudName(bedrockRegion(account), 'AWS_REGION, or region under [credentials.bedrock]');
    const base =
      settings.base_url ?? variables.ANTHROPIC_BEDROCK_BASE_URL ?? `https://bedrock-runtime.${region}.amazonaws.com`;
    const url = under(base, call.path, new URLSearchParams());
    if (key && keyName !== 'AWS_ACCESS_KEY_ID') return { url, headers: bearer(key), secrets: [key] };
    const [identity, { signAws }] = await Promise.all([identityOf(account), import('./aws-signature.ts')]);
    const secrets = [identity.accessKeyId, identity.secretAccessKey, identity.sessionToken ?? ''];
    return { url, headers: await signAws(call, url, region, identity), secrets };
  },
};

export function bedrockRegion({ settings, variables }: Pick<Account, 'settings' | 'variables'>): string | undefined {
  return settings.region ?? variables.AWS_REGION ?? variables.AWS_DEFAULT_REGION;
}
