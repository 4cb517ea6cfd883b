import { isIP } from 'node:net';
import { unescape as percentDecode } from 'node:querystring';
import { hostProxy } from '../host/proxy.ts';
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

function parse(value: string): CompanyProxy {
  const url = new URL(value);
  if (!['http:', 'https:'].includes(url.protocol)) {
    const hint = 'Set HTTPS_PROXY and HTTP_PROXY to an HTTP proxy; most SOCKS programs offer one too.';
    throw new SandboxError('BAD_PROXY', `The host's proxy speaks ${url.protocol}//, which is not supported.`, hint);
  }
  const login = Buffer.from(percentDecode(`${url.username}:${url.password}`)).toString('base64');
  const headers: Record<string, string> = url.username ? { 'proxy-authorization': `Basic ${login}` } : {};
  return { host: bareHost(url.hostname), port: portOf(url), secure: url.protocol === 'https:', headers };
}

/** The proxy that an environment sets for a URL, if any. This machine's loopback is never behind one. */
export function companyProxyFor(hostEnv: NodeJS.ProcessEnv, url: URL): CompanyProxy | undefined {
  const { http, https, noProxy } = hostProxy(hostEnv);
  const proxy = url.protocol === 'https:' ? https : http;
  if (!proxy) return undefined;
  const host = bareHost(url.hostname).replace(/\.$/, '');
  const entries = `localhost 127.0.0.0/8 ::1 ${noProxy}`.toLowerCase().split(/[\s,]+/);
  if (entries.some((entry) => entry && exempts(entry, host, portOf(url)))) return undefined;
  return parse(proxy);
}
