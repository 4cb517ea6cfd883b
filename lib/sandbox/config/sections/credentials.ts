import * as v from 'valibot';
import { setting, table } from '../setting.ts';
import { set, text, word } from '../values.ts';

const own = { trust: 'user' } as const;

const url = v.pipe(
  text,
  v.check(
    (value) => /^https?:\/\/[^/@]+(\/|$)/i.test(value) && URL.canParse(value),
    'must be an http or https URL, without a password',
  ),
);
const name = setting(v.pipe(word, v.regex(/^[a-z0-9][a-z0-9-]*$/, 'must be letters, digits and hyphens')), own);

const common = { key_command: setting(text, own), base_url: setting(url, own) };
const cloud = { ...common, tools: setting(set(word), own) };

export const credentials = table({
  anthropic: table(common),
  openai: table(common),
  gemini: table(common),
  bedrock: table({ ...cloud, region: name, profile: setting(text, own) }),
  vertex: table({ ...cloud, region: name, project: name }),
  azure: table(cloud),
});
