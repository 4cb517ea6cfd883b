import { BlockList, isIP, isIPv4 } from 'node:net';

const MAX_NAME_LENGTH = 253;

/** A host as a socket wants it: an IPv6 address without its brackets. */
export function bareHost(host: string): string {
  return host.replace(/^\[(.*)\]$/, '$1');
}

/**
 * The one spelling of a name or address, so that what is checked is what is connected to: lower case, punycode, no
 * final dot, IPv4 as four decimals however it was written, other IPv6 in brackets.
 */
export function canonicalHost(text: string): string | undefined {
  if (!/^(\[[\da-f:.]+\]|[^\s\p{Cc}/\\?#@:%[\]]+)$/iu.test(text)) return undefined;
  const host = URL.parse(`http://${text}`)?.hostname.replace(/\.$/, '');
  if (!host || host.length > MAX_NAME_LENGTH) return undefined;
  if (host.startsWith('[')) return embeddedIpv4(host, '::ffff:') ?? host;
  return /^[\w-]+(\.[\w-]+)*$/.test(host) ? host : undefined;
}

function embeddedIpv4(host: string, prefix: string): string | undefined {
  const [, high, low] = new RegExp(`^\\[${prefix}([\\da-f]+):([\\da-f]+)\\]$`).exec(host) ?? [];
  if (!high || !low) return undefined;
  return Buffer.from(high.padStart(4, '0') + low.padStart(4, '0'), 'hex').join('.');
}

/** The canonical host of an address that a resolver or an interface gave. */
export function hostOfAddress(address: string): string {
  return (isIP(address) === 6 && canonicalHost(`[${address.replace(/%.*/, '')}]`)) || address;
}

export function isRange(text: string): boolean {
  const [, address = '', bits] = /^([\da-f:.]+)\/(\d{1,3})$/i.exec(text) ?? [];
  return isIP(address) !== 0 && Number(bits) <= (isIP(address) === 4 ? 32 : 128);
}

export function inRange(address: string, range: string): boolean {
  const [first = '', bits] = range.split('/');
  if (isIP(address) !== isIP(first)) return false;
  const family = isIP(address) === 4 ? 'ipv4' : 'ipv6';
  const list = new BlockList();
  list.addSubnet(first, Number(bits), family);
  return list.check(address, family);
}

export function isLoopback(host: string): boolean {
  return /^(.*\.)?localhost$|^\[::1\]$/.test(host) || (host.startsWith('127.') && isIPv4(host));
}

/** Where clouds hand out the machine's own credentials. */
const METADATA_RANGES = [
  '169.254.0.0/16',
  '100.100.100.200/32',
  '168.63.129.16/32',
  '192.0.0.0/24',
  'fe80::/10',
  'fd00:ec2::/32',
  'fd20:ce::/32',
];
const MACHINE_RANGES = ['0.0.0.0/8', '127.0.0.0/8', '::/96'];
const INTRANET_RANGES = [
  '10.0.0.0/8',
  '100.64.0.0/10',
  '172.16.0.0/12',
  '192.168.0.0/16',
  '198.18.0.0/15',
  '224.0.0.0/3', // Multicast, reserved and broadcast.
  '2001::/32', // Teredo and 6to4, which wrap any IPv4 address.
  '2002::/16',
];

export type Zone = 'public' | 'intranet' | 'machine' | 'metadata';

/** Where a canonical host leads. A name counts as public until it is resolved. */
export function zoneOf(host: string): Zone {
  // NAT64 leads to the IPv4 address that it wraps.
  const address = embeddedIpv4(host, '64:ff9b::') ?? bareHost(host);
  if (!isIP(address)) return isLoopback(host) ? 'machine' : 'public';
  const within = (...ranges: string[]): boolean => ranges.some((range) => inRange(address, range));
  if (within(...METADATA_RANGES)) return 'metadata';
  if (within(...MACHINE_RANGES)) return 'machine';
  return within(...INTRANET_RANGES) || (isIP(address) === 6 && !within('2000::/3')) ? 'intranet' : 'public';
}
