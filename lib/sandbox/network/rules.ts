import { isIP } from 'node:net';
import { bareHost, canonicalHost, inRange, isRange } from './address.ts';
import { portOf } from './company-proxy.ts';

/** Where a connection goes. The host is in the one spelling that `canonicalHost` gives. */
export interface Destination {
  host: string;
  port: number;
}

/** One entry of an allowlist. */
export interface Rule {
  /** A name, an address, or a range of addresses. */
  host: string;
  /** Whether it stands for the name's subdomains, instead of the name. */
  wildcard: boolean;
  /** Absent: 80 and 443. */
  port?: number | '*';
}

const WEB_PORTS = [80, 443];

function parsePort(text: string): number | undefined {
  return /^\d{1,5}$/.test(text) && Number(text) >= 1 && Number(text) <= 65535 ? Number(text) : undefined;
}

/** Reads the `host:port` of a CONNECT request. */
export function parseDestination(authority: string): Destination | undefined {
  const [, name = '', digits = ''] = /^(\[.*\]|[^:]*):(\d+)$/.exec(authority) ?? [];
  const [host, port] = [canonicalHost(name), parsePort(digits)];
  return host && port ? { host, port } : undefined;
}

export function destinationOf(url: URL): Destination | undefined {
  return parseDestination(`${url.hostname}:${portOf(url)}`);
}

/** Reads `host`, `*.host`, either with `:port` or `:*`, a range such as `10.0.0.0/8`, or a pasted URL. */
export function parseRule(entry: string): Rule | undefined {
  const text = entry.trim().replace(/^https?:\/\/([^/?#]*).*$/i, '$1');
  if (isRange(text)) return { host: text.toLowerCase(), wildcard: false, port: '*' };
  const [, star, name = '', digits] =
    /^(\*\.)?(\[.*\]|[^:]*)(?::(\d+|\*))?$/.exec(isIP(text) === 6 ? `[${text}]` : text) ?? [];
  const host = canonicalHost(name);
  const port = digits === undefined || digits === '*' ? digits : parsePort(digits);
  if (!host || (digits && !port) || (star && isIP(bareHost(host)))) return undefined;
  return { host, wildcard: Boolean(star), ...(port && { port }) };
}

export function formatRule({ host, wildcard, port }: Rule): string {
  return `${wildcard ? '*.' : ''}${host}${port && !isRange(host) ? `:${port}` : ''}`;
}

/** The shortest entry that allows a destination. */
export function entryFor({ host, port }: Destination): string {
  return WEB_PORTS.includes(port) ? host : `${host}:${port}`;
}

export function matches(rule: Rule, { host, port }: Destination): boolean {
  if (rule.port === undefined ? !WEB_PORTS.includes(port) : rule.port !== '*' && rule.port !== port) return false;
  if (isRange(rule.host)) return inRange(bareHost(host), rule.host);
  return rule.wildcard ? host.endsWith(`.${rule.host}`) : host === rule.host;
}
