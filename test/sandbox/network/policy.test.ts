// Nothing here connects or looks a name up: the resolver is replaced, and the policy only answers.
import { lookup } from 'node:dns/promises';
import fc from 'fast-check';
import { beforeEach, describe, expect, test, vi } from 'vitest';
import { admit } from '../../../lib/sandbox/network/admit.ts';
import { judgeName, mayConnect } from '../../../lib/sandbox/network/policy.ts';
import { entryFor, formatRule, parseDestination, parseRule } from '../../../lib/sandbox/network/rules.ts';

vi.mock('node:dns/promises', () => ({ lookup: vi.fn() }));
fc.configureGlobal({ seed: 3, numRuns: 200 });

const policy = ({ mode = 'allowlist', allow = [], allowPrivate = [], ownAddresses = [] }) => ({
  mode,
  allow: allow.map(parseRule),
  allowPrivate: allowPrivate.map(parseRule),
  ownAddresses,
});
const judge = (settings, authority) => judgeName(policy(settings), parseDestination(authority));
const full = { mode: 'full' };

const name = fc.domain().filter((domain) => !domain.includes('xn--'));
const port = fc.integer({ min: 1, max: 65535 });
const byte = fc.nat(255);
const privateBytes = fc.oneof(
  fc.tuple(fc.constantFrom(0, 10, 127, 224, 255), byte, byte, byte),
  fc.tuple(fc.constant(169), fc.constant(254), byte, byte),
  fc.tuple(fc.constant(192), fc.constant(168), byte, byte),
  fc.tuple(fc.constant(172), fc.integer({ min: 16, max: 31 }), byte, byte),
  fc.tuple(fc.constant(100), fc.integer({ min: 64, max: 127 }), byte, byte),
);

function spellings(bytes) {
  const [dotted, number] = [bytes.join('.'), Buffer.from(bytes).readUInt32BE()];
  return [
    dotted,
    `${dotted}.`,
    `${number}`,
    `0X${number.toString(16)}`,
    bytes.map((part) => `0${part.toString(8)}`).join('.'),
    `${bytes[0]}.${number % 2 ** 24}`,
    bytes.join('。'),
    `[::ffff:${dotted}]`,
    `[0:0:0:0:0:FFFF:${(number >>> 16).toString(16)}:${(number % 65536).toString(16)}]`,
  ];
}

describe('names', () => {
  test('a name is allowed in any case, with or without a final dot, on the web ports only', () => {
    fc.assert(
      fc.property(name, fc.mixedCase(fc.constant('www')), port, (domain, www, other) => {
        const settings = { allow: [` WWW.${domain}. `] };
        expect(judge(settings, `${www}.${domain.toUpperCase()}.:443`)).toBe('allowed');
        expect(judge(settings, `www.${domain}:${other}`) === 'allowed').toBe(other === 80 || other === 443);
        for (const host of [domain, `a.www.${domain}`, `xwww.${domain}`, `www.${domain}.evil.test`]) {
          expect(judge(settings, `${host}:443`)).toBe('not-listed');
        }
      }),
    );
  });

  test('a wildcard covers subdomains at any depth, and nothing else', () => {
    fc.assert(
      fc.property(name, port, (domain, only) => {
        const settings = { allow: [`*.${domain}:${only}`] };
        expect(judge(settings, `a.b.${domain}:${only}`)).toBe('allowed');
        expect(judge(settings, `${domain}:${only}`)).toBe('not-listed');
        expect(judge(settings, `a.x${domain}:${only}`)).toBe('not-listed');
        expect(judge(settings, `a.${domain}:${(only % 65535) + 1}`)).toBe('not-listed');
      }),
    );
  });

  test('the entry that a refusal offers allows that destination, and survives being stored', () => {
    const host = fc.oneof(name, fc.constantFrom('203.0.113.7', '[2001:DB8:0::1]', 'bücher.example'));
    fc.assert(
      fc.property(host, port, (host, port) => {
        const entry = entryFor(parseDestination(`${host}:${port}`));
        expect(formatRule(parseRule(entry))).toBe(entry);
        expect(judge({ allow: [entry] }, `${host}:${port}`)).toBe('allowed');
        expect(judge({ mode: 'none', allow: [entry], allowPrivate: [entry] }, `${host}:${port}`)).toBe('no-network');
      }),
    );
  });

  test('whatever parses is plain text that a URL reads the same way', () => {
    const unit = fc.constantFrom(...'ab01x.-_:@/\\[]%#*$` \n\0。ßｆ');
    fc.assert(
      fc.property(fc.string({ unit, maxLength: 6 }), (text) => {
        const host = parseDestination(`${text}:443`)?.host;
        if (host === undefined) return;
        expect(host).toMatch(/^[a-z\d_.:[\]-]+$/);
        expect(new URL(`https://${host}`).hostname).toBe(host);
      }),
      { numRuns: 3000 },
    );
  });

  test.each(['', '*', '*.', 'a.*.b', '*a.b', 'a b', 'a:0', 'a:65536', 'a:', 'u@a', 'a..b', '*.1.2.3.4', '10.0.0.0/33'])(
    '%j is no rule',
    (entry) => expect(parseRule(entry)).toBeUndefined(),
  );

  test('a pasted URL stands for its host', () => {
    expect(formatRule(parseRule('HTTPS://Docs.Example.com:8443/a?b'))).toBe('docs.example.com:8443');
  });
});

describe('addresses', () => {
  test('a private IPv4 address is refused in every spelling, even in full mode or when `allow` lists it', () => {
    fc.assert(
      fc.property(privateBytes, (bytes) => {
        for (const host of [...spellings(bytes), `[64:ff9b::${bytes.join('.')}]`, `[::${bytes.join('.')}]`]) {
          expect(judge(full, `${host}:80`), host).toBe('private');
          expect(judge({ allow: [host] }, `${host}:80`), host).toBe('private');
        }
        for (const host of spellings(bytes)) {
          expect(judge({ allowPrivate: [bytes.join('.')] }, `${host}:80`), host).toBe('allowed');
        }
      }),
      { numRuns: 50 },
    );
  });

  test.each(
    'localhost A.LocalHost. [::1] [::] [fe80::1] [fd00:ec2::254] [ff02::1] [2002:7f00:1::] 169.254.169.254 168.63.129.16'.split(
      ' ',
    ),
  )('%s is private', (host) => expect(judge(full, `${host}:80`)).toBe('private'));

  test.each(['172.32.0.1', '100.128.0.1', '[2001:db8::1]', '[64:ff9b::203.0.113.7]'])('%s is public', (host) =>
    expect(judge(full, `${host}:80`)).toBe('allowed'),
  );

  test("the host's own public addresses are private", () => {
    const settings = { ...full, ownAddresses: ['203.0.113.7', '2001:DB8:0::7'] };
    for (const host of [...spellings([203, 0, 113, 7]), '[2001:db8::7]']) {
      expect(judge(settings, `${host}:80`)).toBe('private');
    }
    expect(mayConnect(policy(settings), parseDestination('a.test:80'), '::ffff:203.0.113.7')).toBe(false);
  });

  test.each([
    ['*.corp.test', [true, false, false]],
    ['git.corp.test', [true, true, false]],
    ['other.test', [false, false, false]],
  ])("the user's own entry %s opens the intranet, this machine, and metadata: %j", (entry, expected) => {
    const opens = (address) =>
      mayConnect(policy({ allowPrivate: [entry] }), parseDestination('git.corp.test:443'), address);
    expect(['10.0.0.1', '127.0.0.1', '169.254.169.254'].map(opens)).toEqual(expected);
  });

  test('a private range opens its addresses to allowed names, and allows no name by itself', () => {
    const ranged = policy({ allow: ['a.test'], allowPrivate: ['10.1.0.0/16'] });
    expect(mayConnect(ranged, parseDestination('a.test:443'), '10.1.2.3')).toBe(true);
    expect(mayConnect(ranged, parseDestination('a.test:443'), '10.2.2.3')).toBe(false);
    expect(mayConnect(ranged, parseDestination('a.test:443'), 'fe80::1%eth0')).toBe(false);
    expect(judgeName(ranged, parseDestination('b.test:443'))).toBe('not-listed');
  });
});

describe('admit', () => {
  beforeEach(() => void lookup.mockReset());
  const ask = (host, hostEnv = {}) =>
    admit(
      policy({ allow: ['a.test'] }),
      { HOME: '/nonexistent', PREFIX: '/nonexistent', ...hostEnv },
      { host, port: 443 },
      'https:',
    );
  const answer = (...addresses) => lookup.mockResolvedValueOnce(addresses.map((address) => ({ address })));

  test('does not look up a refused name', async () => {
    expect(await ask('secret.b.test')).toBe('not-listed');
    expect(lookup).not.toHaveBeenCalled();
  });

  test('judges each connection by the addresses that the name has then', async () => {
    answer('10.0.0.1', '203.0.113.7', '::1');
    expect((await ask('a.test')).addresses).toEqual([{ address: '203.0.113.7' }]);
    answer('169.254.169.254');
    expect(await ask('a.test')).toBe('private');
  });

  test('behind a company proxy, checks the name and leaves the look-up to it', async () => {
    const hostEnv = { HTTPS_PROXY: 'http://proxy.test:3128' };
    expect((await ask('a.test', hostEnv)).url.host).toBe('a.test');
    expect([await ask('b.test', hostEnv), await ask('10.0.0.1', hostEnv)]).toEqual(['not-listed', 'private']);
    expect(lookup).not.toHaveBeenCalled();
  });
});
