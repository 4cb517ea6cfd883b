import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { unescape as percentDecode } from 'node:querystring';
import type { PrivateRegistry } from '../../runtimes/types.ts';
import { npmAuthorization, registriesIn } from '../host/npm.ts';
import { type Npmrc, parseNpmrc, readNpmrc } from '../host/npmrc.ts';

/** A registry that the user's own settings name. One that does not say what an install reads is npm's. */
export type Registry = Omit<PrivateRegistry, 'reads'> & Partial<PrivateRegistry>;

export function hasCredential({ authorization, token }: Registry): boolean {
  return Boolean(authorization || token);
}

const MAX_NPMRC_BYTES = 1024 * 1024;

function projectSettings(repoRoot: string): Npmrc {
  const path = join(repoRoot, '.npmrc');
  const stat = statSync(path, { throwIfNoEntry: false });
  return stat?.isFile() && stat.size <= MAX_NPMRC_BYTES ? parseNpmrc(readFileSync(path, 'utf8'), {}) : {};
}

/**
 * The registries that the user's npm settings name or hold a credential for. A project often names the registry while
 * the user holds the token, so its registries count too, but only below such a credential, and only over TLS.
 */
export function userRegistries(hostEnv: NodeJS.ProcessEnv, repoRoot?: string): Registry[] {
  const settings = readNpmrc(hostEnv);
  const own = registriesIn(settings).map(({ url, authorization, token }) => ({
    url: new URL(url),
    authorization,
    token,
  }));
  const withCredential = Object.keys(settings).flatMap((key) => {
    const place = /^(\/\/.+?)\/?:(?:_authToken|_auth|_password)$/.exec(key)?.[1];
    return place ? [`https:${place}/`] : [];
  });
  const plainHosts = own.filter(({ url }) => url.protocol === 'http:').map(({ url }) => url.host);
  const others = [...withCredential, ...registriesIn(repoRoot ? projectSettings(repoRoot) : {}).map(({ url }) => url)]
    .flatMap((text) => URL.parse(text) ?? [])
    .filter((url) => url.protocol === 'https:' && !plainHosts.includes(url.host))
    .map((url) => ({ url, authorization: npmAuthorization(settings, url) }));
  return [...own, ...others.filter(({ authorization }) => authorization)];
}

const PART = String.raw`[\w~][\w.~!*'()-]*`;
const NAME = `(?:@${PART}/)?${PART}`;
const VERSION = String.raw`\d[\w.+-]*`;
/** What installing asks of a registry, below its URL. Accounts and tokens can be read with a GET too, so are left out. */
const READS = new RegExp(
  `^(?:${[
    `${NAME}(?:/(?:${VERSION}|latest))?`,
    `download/${NAME}/${VERSION}/[\\da-f]+`,
    `-/package/${NAME}/dist-tags`,
    `-/npm/v1/attestations/${NAME}@${VERSION}`,
    '-/(?:ping|whoami|v1/search|npm/v1/keys)',
  ].join('|')})$`,
);
/** GitLab keeps whole repositories below `/-/` too, as in `/-/archive/main/app.tgz`, and the same token opens them. */
const TARBALL = new RegExp(String.raw`^(?:(?!/-/).)*/-/(?:(?:@${PART}|${VERSION})/)?[^/]+\.tgz$`);
/** The same for other tools, whose groups' registries on GitLab are at `/-/packages/`. */
const FORGE_PAGE = /\/-\/(?!packages\/)/;
const AUDITS = /^-\/npm\/v1\/security\/(?:advisories\/bulk|audits(?:\/quick)?)$/;
/** Artifactory answers this with the caller's own password. */
const CREDENTIAL_ECHO = /\/api\/npm\/(?:[^/]+\/)?auth(?:\/|$)/i;
/** What a server might read as another path than we do. */
const AMBIGUOUS = /\/\.+(?:\/|$)|\/\/|[;\\%?#\s\p{Cc}]/u;

export type NpmAccess = Pick<Registry, 'authorization' | 'token'> | 'read-only' | 'anonymous';

/** Whether a request gets the user's credential, would need it for a write, or has nothing to do with it. */
export function npmAccess(registries: Registry[], method: string, url: URL): NpmAccess {
  const path = percentDecode(url.pathname);
  const here = registries
    .filter((registry) => hasCredential(registry) && registry.url.origin === url.origin)
    .sort((a, b) => b.url.pathname.length - a.url.pathname.length);
  const baseOf = (registry: Registry): string => percentDecode(registry.url.pathname);
  const above = here.filter((registry) => path.startsWith(baseOf(registry)));
  const reading = method === 'GET' || method === 'HEAD';
  const pattern = reading ? READS : method === 'POST' ? AUDITS : undefined;
  const isNpm = ({ reads }: Registry): boolean => !reads;
  const nearest = [...above, ...here];
  // Like npm, this follows a tarball to another path of the same server.
  const ofNpm =
    reading && TARBALL.test(path)
      ? nearest.find(isNpm)
      : above.filter(isNpm).find((candidate) => pattern?.test(path.slice(baseOf(candidate).length)));
  const mayRead = (each: Registry): unknown => reading && !FORGE_PAGE.test(path) && each.reads?.(path, baseOf(each));
  const registry = ofNpm ?? nearest.find(mayRead);
  if (registry && !AMBIGUOUS.test(path) && !CREDENTIAL_ECHO.test(path)) {
    return { authorization: registry.authorization, token: registry.token };
  }
  return above.length > 0 && (method === 'PUT' || method === 'DELETE') ? 'read-only' : 'anonymous';
}
