import { SandboxError } from '../shared/errors.ts';
import { readNpmrc } from './npmrc.ts';

/** The proxies that the host's own programs use. The URLs may hold passwords. */
export interface HostProxy {
  http?: string;
  https?: string;
  /** The hosts that are reached directly, as NO_PROXY lists them. */
  noProxy: string;
}

/** Like curl, takes `proxy.example:3128` for an HTTP proxy. */
function proxyUrl(value: string | undefined, source: string): string | undefined {
  const text = value?.trim();
  if (!text || text === 'false' || text === 'null') return undefined;
  const url = text.includes('://') ? text : `http://${text}`;
  if (URL.canParse(url)) return url;
  // The value is left out, since it may hold a password.
  const hint = 'Write it as http://user:password@host:port, with special characters percent-encoded.';
  throw new SandboxError('BAD_PROXY', `The proxy in ${source} is not a URL.`, hint);
}

/** Reads the usual variables, lower case first as curl does, and then the user's npm settings. */
export function hostProxy(env: NodeJS.ProcessEnv = process.env): HostProxy {
  const npm = readNpmrc(env);
  const variable = (name: string): string | undefined => proxyUrl(env[name] || env[name.toUpperCase()], name);
  const setting = (name: string): string | undefined => proxyUrl(npm[name], `npm's ${name} setting`);
  return {
    http: variable('http_proxy') ?? variable('all_proxy') ?? setting('proxy'),
    https: variable('https_proxy') ?? variable('all_proxy') ?? setting('https-proxy') ?? setting('proxy'),
    noProxy: (env.no_proxy || env.NO_PROXY || npm.noproxy || '').trim(),
  };
}
