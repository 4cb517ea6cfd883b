import { isIP } from 'node:net';
import { unescape as percentDecode } from 'node:querystring';
import { SandboxError } from '../shared/errors.ts';
import { bareHost, inRange, isRange } from './address.ts';

/** The proxy that the host's own traffic goes through. */
export interface CompanyProxy {
  host: string;
  port: number;
  secure: boolean;
  /** What each request to it carries. Holds its password. */
  headers: Record<string, string>;
}

export function portOf(url: URL): number {
  return Number(url.port) || (url.protocol === 'https:' ? 443 : 80);
}

/** Whether one entry of NO_PROXY covers a destination: `*`, a domain with its subdomains, an address or a range. */
function exempts(entry: string, host: string, port: number): boolean {
  if (entry === '*') return true;
  if (isRange(entry)) return inRange(host, entry);
  const [, name = entry, onlyPort] = (isIP(entry) ? null : /^(.+):(\d+)$/.exec(entry)) ?? [];
  if (onlyPort && Number(onlyPort) !== port) return false;
  const domain = bareHost(name).replace(/^\*?\.|\.$/g, '');
  return host === domain || (!isIP(host) && host.endsWith(`.${domain}`));
}

function parse(variable: string, value: string): CompanyProxy {
  const url = URL.parse(value.includes('://') ? value : `http://${value}`);
  if (!url || !['http:', 'https:'].includes(url.protocol)) {
    // The value may hold a password, so it is not shown.
    const hint = `Set ${variable} to http://[user:password@]host:port, with special characters percent-encoded.`;
    throw new SandboxError('PROXY_INVALID', `${variable} is not the URL of an HTTP or HTTPS proxy.`, hint);
  }
  const login = Buffer.from(percentDecode(`${url.username}:${url.password}`)).toString('base64');
  const headers: Record<string, string> = url.username ? { 'proxy-authorization': `Basic ${login}` } : {};
  return { host: bareHost(url.hostname), port: portOf(url), secure: url.protocol === 'https:', headers };
}

/** The proxy that an environment sets for a URL, if any. This machine's loopback is never behind one. */
export function companyProxyFor(hostEnv: NodeJS.ProcessEnv, url: URL): CompanyProxy | undefined {
  const firstSet = (...names: string[]): string | undefined =>
    names.flatMap((name) => [name, name.toUpperCase()]).find((name) => hostEnv[name]?.trim());
  const variable = firstSet(url.protocol === 'https:' ? 'https_proxy' : 'http_proxy', 'all_proxy');
  if (!variable) return undefined;
  const host = bareHost(url.hostname).replace(/\.$/, '');
  const listed = hostEnv[firstSet('no_proxy') ?? 'no_proxy'] ?? '';
  const entries = `localhost 127.0.0.0/8 ::1 ${listed}`.toLowerCase().split(/[\s,]+/);
  if (entries.some((entry) => entry && exempts(entry, host, portOf(url)))) return undefined;
  return parse(variable, hostEnv[variable]?.trim() ?? '');
}
