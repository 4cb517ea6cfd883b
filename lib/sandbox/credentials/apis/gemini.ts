import { geminiConfig, opencodeConfig } from '../agent-configs.ts';
import { type Api, MODEL, under } from './api.ts';

export const GEMINI_METHODS = 'generateContent|streamGenerateContent|countTokens';

const KEYS: [string, ...string[]] = ['GEMINI_API_KEY', 'GOOGLE_API_KEY', 'GOOGLE_GENERATIVE_AI_API_KEY'];

export const gemini: Api = {
  keys: KEYS,
  companions: /^(GOOGLE_GEMINI_BASE_URL|GEMINI_CLI_HOME)$/,
  configs: [geminiConfig, opencodeConfig('google', KEYS, 'GOOGLE_GEMINI_BASE_URL')],
  calls: [
    new RegExp(`^POST /v1(beta|alpha)?/models/${MODEL}:(${GEMINI_METHODS}|embedContent|batchEmbedContents)$`),
    new RegExp(`^GET /v1(beta|alpha)?/models(/${MODEL})?$`),
  ],
  authorize(call, { key = '', variables, settings }) {
    const base = settings.base_url ?? variables.GOOGLE_GEMINI_BASE_URL ?? 'https://generativelanguage.googleapis.com';
    return {
      url: under(base.replace(/\/v1(beta)?\/?$/, ''), call.path, call.query),
      headers: { 'x-goog-api-key': key },
      secrets: [key],
    };
  },
};
