import { rmSync } from 'node:fs';
import { json } from 'node:stream/consumers';
import * as v from 'valibot';
import { requestUpstream } from '../../network/upstream.ts';
import { SandboxError } from '../../shared/errors.ts';
import { withLock } from '../../state/lock.ts';
import { readStored, writeStored } from '../../state/store.ts';
import type { Variables } from '../apis/api.ts';
import type { ProviderId } from '../providers.ts';
import { loginPath } from '../source.ts';
import { type Login, type Subscription, token } from './subscriptions.ts';

const EARLY_MS = 60_000;
const TIMEOUT_MS = 30_000;
/** A sandbox whose calls are all refused must not spend a refresh token on each. */
const PAUSE_MS = 5000;

const renewed = v.object({ access_token: token, refresh_token: v.nullish(token), expires_in: v.nullish(v.number()) });
const lastAttempts = new Map<ProviderId, { at: number; failure?: unknown }>();

/** Whoever changes a login holds this lock: the broker, one that is replacing it, and `login` itself. */
function locked<T>(provider: ProviderId, work: () => T | Promise<T>): Promise<T> {
  return withLock(`login-${provider}`, async () => work());
}

export function saveLogin(provider: ProviderId, login: Login): Promise<void> {
  return locked(provider, () =>
    writeStored(loginPath(provider), { ...login, signedInAt: Date.now() }, { durable: true }),
  );
}

export function forgetLogin(provider: ProviderId): Promise<void> {
  return locked(provider, () => rmSync(loginPath(provider), { force: true }));
}

function ended(provider: ProviderId): SandboxError {
  const message = `The sandboxes' login for ${provider} has ended.`;
  return new SandboxError('NEEDS_CREDENTIALS', message, 'On the host, run `ai sandbox login` again.');
}

function readLogin(provider: ProviderId): Login {
  const login = readStored<Login>(loginPath(provider));
  if (!login) throw ended(provider);
  return login;
}

async function renew(provider: ProviderId, vendor: Subscription, login: Login, hostEnv: Variables): Promise<Login> {
  const { format, client = login.client } = vendor.renewal;
  const fields = { grant_type: 'refresh_token', refresh_token: login.refreshToken, ...client };
  // No caller's signal: the old token is spent once this is sent, so the answer must be read and saved.
  const response = await requestUpstream({
    hostEnv,
    url: new URL(vendor.tokenUrl),
    method: 'POST',
    headers: { 'content-type': `application/${format === 'json' ? 'json' : 'x-www-form-urlencoded'}` },
    body: format === 'json' ? JSON.stringify(fields) : new URLSearchParams(fields).toString(),
    signal: AbortSignal.timeout(TIMEOUT_MS),
  });
  const answer = await json(response).catch(() => undefined);
  const tokens = v.safeParse(renewed, answer);
  if (!tokens.success) {
    if (/invalid_grant|refresh_token_(expired|reused|invalidated)/.test(JSON.stringify(answer) ?? '')) {
      rmSync(loginPath(provider), { force: true });
      throw ended(provider);
    }
    const message = `${new URL(vendor.tokenUrl).host} answered ${response.statusCode} when asked to renew the login.`;
    throw new SandboxError('LOGIN_NOT_RENEWED', message, 'Try again, or run `ai sandbox login` on the host.');
  }
  const { access_token: accessToken, refresh_token: refreshToken, expires_in: seconds } = tokens.output;
  const expiresAt = seconds ? Date.now() + seconds * 1000 : undefined;
  const next = { ...login, accessToken, refreshToken: refreshToken ?? login.refreshToken, expiresAt };
  writeStored(loginPath(provider), next, { durable: true });
  return next;
}

/**
 * The shared login, renewed if it is about to expire or if `refused` is its access token. A refresh token works only
 * once, so this is the one place that uses it, and whoever waited for the lock takes what the first caller got.
 */
export async function currentLogin(
  provider: ProviderId,
  vendor: Subscription,
  hostEnv: Variables,
  refused?: string,
): Promise<Login> {
  const isGood = (login: Login): boolean =>
    login.accessToken !== refused && Date.now() < (login.expiresAt ?? Number.POSITIVE_INFINITY) - EARLY_MS;
  const seen = readLogin(provider);
  if (isGood(seen)) return seen;
  return locked(provider, async () => {
    const login = readLogin(provider);
    if (isGood(login)) return login;
    const last = lastAttempts.get(provider);
    if (last && Date.now() - last.at < PAUSE_MS) {
      if (last.failure) throw last.failure;
      return login;
    }
    try {
      const next = await renew(provider, vendor, login, hostEnv);
      lastAttempts.set(provider, { at: Date.now() });
      return next;
    } catch (failure) {
      lastAttempts.set(provider, { at: Date.now(), failure });
      throw failure;
    }
  });
}
