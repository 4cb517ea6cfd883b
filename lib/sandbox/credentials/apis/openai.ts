import { codexConfig, opencodeConfig } from '../agent-configs.ts';
import { type Api, bearer, MODEL, under } from './api.ts';

export const openai: Api = {
  keys: ['CODEX_API_KEY', 'OPENAI_API_KEY'],
  keyVariable: (env) => codexConfig(env).keyVariable,
  companions: /^(OPENAI_BASE_URL|OPENAI_ORGANIZATION|OPENAI_PROJECT|CODEX_HOME)$/,
  configs: [codexConfig, opencodeConfig('openai', ['OPENAI_API_KEY'], 'OPENAI_BASE_URL')],
  calls: [
    /^POST \/v1\/(responses(\/compact|\/input_tokens)?|chat\/completions)$/,
    new RegExp(`^GET /v1/models(/${MODEL})?$`),
  ],
  authorize(call, { key = '', variables, settings }) {
    const base = settings.base_url ?? variables.OPENAI_BASE_URL ?? 'https://api.openai.com';
    const { OPENAI_ORGANIZATION: organization, OPENAI_PROJECT: project } = variables;
    // By custom this API's base URL includes the version, unless it is a bare host.
    const bare = /^\w+:\/\/[^/]+\/?$/.test(base);
    return {
      url: under(base, bare ? call.path : call.path.replace('/v1', ''), call.query),
      headers: {
        ...bearer(key),
        ...(organization && { 'openai-organization': organization }),
        ...(project && { 'openai-project': project }),
      },
      secrets: [key],
    };
  },
};
