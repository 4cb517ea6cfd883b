import { unescape as percentDecode } from 'node:querystring';
import { basic } from '../../runtimes/logins.ts';
import { hidePathToken } from '../../runtimes/path-token.ts';
import { codeOf } from '../shared/errors.ts';
import { run } from '../shared/run.ts';
import { makePrivateFolder, statePath } from '../state/home.ts';
import { readCached, writeStored } from '../state/store.ts';
import { type Npmrc, readNpmrc } from './npmrc.ts';

export interface NpmRegistry {
  /** Ends in a slash, and holds no credential. */
  url: string;
  /** Such as `@acme`. Absent for the default registry. */
  scope?: string;
  /** The value of the Authorization header that npm would send. A secret. */
  authorization?: string;
  /** With no other credential, a token in the path, where `url` has stars. A secret. */
  token?: string;
}

/** The registry that npm uses when no setting names one. Asking takes a few hundred ms, so the answer is kept. */
async function builtInRegistry(env: NodeJS.ProcessEnv): Promise<string | undefined> {
  const path = statePath('cache', 'npm-registry.json');
  const known = readCached<{ url: string }>(path);
  if (known) return known.url;
  const cwd = makePrivateFolder(statePath('cache'));
  const args = ['config', 'get', 'registry', '--global', '--userconfig=none', '--globalconfig=neither', '--logs-max=0'];
  try {
    const { stdout } = await run('npm', [...args, '--no-update-notifier'], {
      cwd,
      env: { PATH: env.PATH, HOME: env.HOME },
      timeoutMs: 30_000,
    });
    const url = stdout.trim();
    if (!URL.canParse(url)) return undefined;
    writeStored(path, { url });
    return url;
  } catch (error) {
    if (codeOf(error) === 'COMMAND_MISSING') return undefined;
    throw error;
  }
}

/** The Authorization header that npm sends with a request: that of the longest `//host/path` that has one. */
export function npmAuthorization(settings: Npmrc, url: URL): string | undefined {
  for (let key = `//${url.host}${url.pathname}`; key.length > 2; key = key.replace(/([^/]+|\/)$/, '')) {
    const [token, auth, user, password] = ['_authToken', '_auth', 'username', '_password'].map(
      (name) => settings[`${key}:${name}`],
    );
    if (token) return `Bearer ${token}`;
    if (auth) return `Basic ${auth}`;
    if (user && password) return basic(user, Buffer.from(password, 'base64').toString());
  }
  return url.username ? basic(percentDecode(url.username), percentDecode(url.password)) : undefined;
}

/** The registries that some settings name, the default one first. */
export function registriesIn(settings: Npmrc): NpmRegistry[] {
  const registries = Object.entries(settings).flatMap(([key, value]): NpmRegistry[] => {
    const match = /^(?:(@[\w.~-]+):)?registry$/.exec(key);
    if (!match || !/^https?:/i.test(value) || !URL.canParse(value)) return [];
    const url = new URL(value);
    url.pathname = url.pathname.replace(/\/?$/, '/');
    const authorization = npmAuthorization(settings, url);
    return [{ ...hidePathToken(url.origin + url.pathname, authorization), scope: match[1], authorization }];
  });
  return registries.sort((a, b) => (a.scope ?? '').localeCompare(b.scope ?? ''));
}

/** The registries that the user's npm uses outside any project, the default one first. */
export async function npmRegistries(env: NodeJS.ProcessEnv = process.env): Promise<NpmRegistry[]> {
  const settings = readNpmrc(env);
  return registriesIn({ ...settings, registry: settings.registry || (await builtInRegistry(env)) || '' });
}
