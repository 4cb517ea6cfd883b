import fc from 'fast-check';
import * as v from 'valibot';
import { expect, test } from 'vitest';
import { wantedSchema } from '../../../lib/sandbox/git-remotes/fetch.ts';
import { accountFor } from '../../../lib/sandbox/git-remotes/github.ts';
import { pushRefusal } from '../../../lib/sandbox/git-remotes/push.ts';
import { listRemotes, withoutCredentials } from '../../../lib/sandbox/git-remotes/remote-list.ts';
import { rateLimit } from '../../../lib/sandbox/shared/rate-limit.ts';

const options = { seed: 1, numRuns: 300 };
const remotes = (...pairs) => listRemotes(pairs.map(([key, value]) => ({ key, value })));

test('no password, token or query of a URL is shown', () => {
  const secret = fc.tuple(fc.string(), fc.string()).map((parts) => parts.join('SECRET'));
  const forms = fc.constantFrom('https://%@h/a', 'https://u:%@h/a', 'ssh://u:%@h/a', 'https://h/a?t=%', 'ext::run %');
  const property = fc.property(forms, secret, (form, text) => {
    const url = form.replace('%', () => text);
    expect(remotes(['remote.o.url', url])[0].url).not.toContain('SECRET');
    expect(remotes(['remote.o.url', 'x:'], [`url.${url}.insteadof`, 'x:'])[0].url).not.toContain('SECRET');
  });
  fc.assert(property, { ...options, numRuns: 2000 });
  expect(withoutCredentials("no Password for 'https://SECRET@h': off")).toBe("no Password for 'https://h': off");
});

test.each(['git@h:o/r.git', 'ssh://git@h:22/o/r', 'https://h/o/r', '/srv/My Repo'])('%s is shown as it is', (url) => {
  expect(remotes(['remote.o.url', url])[0].url).toBe(url);
});

test("a mirror's refspecs are never used", () => {
  const [remote] = remotes(['remote.o.url', 'a'], ['remote.o.fetch', '+refs/*:refs/*']);
  expect(remote.tracking).toEqual(['+refs/heads/*:refs/remotes/o/*']);
});

test('what is fetched is one name, with no destination, pattern or option', () => {
  const name = fc.oneof(fc.stringMatching(/^refs\/[a-z/]{1,9}$/), fc.constantFrom('HEAD', 'a'.repeat(40)));
  const property = fc.property(name, fc.constantFrom(...':*\n ^\0'), fc.nat(), (good, character, at) => {
    const cut = at % (good.length + 1);
    expect(v.is(wantedSchema, good)).toBe(true);
    expect(v.is(wantedSchema, `${good.slice(0, cut)}${character}${good.slice(cut)}`)).toBe(false);
    expect(v.is(wantedSchema, `-${good}`)).toBe(false);
  });
  fc.assert(property, options);
});

test('only the own branch is pushed, and it is never deleted', () => {
  const ref = fc.tuple(fc.constantFrom('refs/heads/', 'refs/tags/', ''), fc.constantFrom('a', 'A', 'a/b', 'a:b', '*'));
  const property = fc.property(ref, fc.constantFrom('', '1'.repeat(40)), (parts, commit) => {
    const allowed = pushRefusal({ ref: parts.join(''), commit }, 'a') === undefined;
    expect(allowed).toBe(parts.join('') === 'refs/heads/a' && commit !== '');
  });
  fc.assert(property, options);
});

test("a token goes to its own server's API alone", () => {
  const env = { GH_HOST: 'Git.corp.test' };
  expect(accountFor('api.github.com', env)).toBe('github.com');
  expect(accountFor('git.corp.test', env)).toBe('git.corp.test');
  const property = fc.property(fc.domain(), fc.constantFrom('api.github.com', 'git.corp.test'), (other, real) =>
    [other, `${real}.${other}`, `x${real}`, `${real}:8`].every((host) => accountFor(host, env) === undefined),
  );
  fc.assert(property, options);
});

test('too many requests are refused, at once or in a minute', () => {
  const admit = rateLimit('things', { atOnce: 1, perMinute: 2 });
  const leave = admit();
  expect(admit).toThrow('1 things at once');
  leave();
  admit()();
  expect(admit).toThrow('2 a minute');
});
