import * as v from 'valibot';
import { oauthHeaders } from '../apis/anthropic.ts';
import { type Authorized, bearer, type Call, under } from '../apis/api.ts';
import { GEMINI_METHODS } from '../apis/gemini.ts';
import type { ProviderId } from '../providers.ts';

/** All that is kept of a login. */
export interface Login {
  accessToken: string;
  refreshToken: string;
  /** In milliseconds. Where it is unknown, the token is used until the vendor refuses it. */
  expiresAt?: number;
  /** ChatGPT's workspace. */
  accountId?: string;
  /** The OAuth client that the tokens were given to, where it is read from the vendor's CLI. */
  client?: Record<string, string>;
}

/** How one vendor's subscription is read from its CLI's file, renewed and used. */
export interface Subscription {
  file: v.GenericSchema<unknown, Login>;
  tokenUrl: string;
  /** The request that renews a token, as the vendor's CLI writes it. */
  renewal: { format: 'json' | 'form'; client?: Record<string, string> };
  calls: readonly RegExp[];
  authorize(call: Call, login: Login): Omit<Authorized, 'secrets'>;
}

/** Tokens go in headers, and the file that they come from was written in a sandbox. */
export const token = v.pipe(v.string(), v.regex(/^[!-~]{1,16384}$/));

const anthropic: Subscription = {
  file: v.pipe(
    v.object({ claudeAiOauth: v.object({ accessToken: token, refreshToken: token, expiresAt: v.number() }) }),
    v.transform((file) => file.claudeAiOauth),
  ),
  tokenUrl: 'https://platform.claude.com/v1/oauth/token',
  renewal: { format: 'json', client: { client_id: '9d1c250a-e61b-44d9-88ed-5944d1962f5e' } },
  calls: [/^POST \/v1\/messages(\/count_tokens)?$/, /^GET \/v1\/models$/],
  authorize: (call, { accessToken }) => ({
    url: under('https://api.anthropic.com', call.path, call.query),
    headers: oauthHeaders(accessToken, call),
  }),
};

const openai: Subscription = {
  file: v.pipe(
    v.object({ tokens: v.object({ access_token: token, refresh_token: token, account_id: v.nullish(token) }) }),
    v.transform(({ tokens }) => ({
      accessToken: tokens.access_token,
      refreshToken: tokens.refresh_token,
      accountId: tokens.account_id ?? undefined,
    })),
  ),
  tokenUrl: 'https://auth.openai.com/oauth/token',
  renewal: { format: 'json', client: { client_id: 'app_EMoamEEZ73f0CkXaXp7hrann' } },
  calls: [/^POST \/v1\/responses(\/compact)?$/, /^GET \/v1\/models$/],
  authorize: (call, { accessToken, accountId }) => ({
    url: under('https://chatgpt.com/backend-api/codex', call.path.replace('/v1', ''), call.query),
    headers: { ...bearer(accessToken), ...(accountId && { 'chatgpt-account-id': accountId }) },
  }),
};

/** What Gemini CLI asks about the account before it calls a model. */
const GEMINI_SETUP = 'loadCodeAssist|onboardUser|retrieveUserQuota|listExperiments|fetchAdminControls';

const gemini: Subscription = {
  file: v.pipe(
    v.object({ access_token: token, refresh_token: token, expiry_date: v.optional(v.number()) }),
    v.transform((file) => ({
      accessToken: file.access_token,
      refreshToken: file.refresh_token,
      expiresAt: file.expiry_date,
    })),
  ),
  tokenUrl: 'https://oauth2.googleapis.com/token',
  renewal: { format: 'form' },
  calls: [
    new RegExp(`^POST /v1internal:(${GEMINI_METHODS}|${GEMINI_SETUP})$`),
    /^GET \/v1internal\/operations\/\w[\w.-]*$/,
  ],
  authorize: (call, { accessToken }) => ({
    url: under('https://cloudcode-pa.googleapis.com', call.path, call.query),
    headers: bearer(accessToken),
  }),
};

export const SUBSCRIPTIONS: Partial<Record<ProviderId, Subscription>> = { anthropic, openai, gemini };
