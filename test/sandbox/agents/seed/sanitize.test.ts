import fc from 'fast-check';
import { expect, test } from 'vitest';
import { pathRewriter, Sanitizer } from '../../../../lib/sandbox/agents/seed/sanitize.ts';

const moves = new Map([
  ['/Users/ada', '/home/devuser'],
  ['/Users/ada/my (app)', '/workspace'],
]);
const clean = (table, env = {}) => new Sanitizer(env, moves).table(table);

const hidingPlaces = [
  (secret) => ({ command: 'npx', env: { ANY_NAME: secret } }),
  (secret) => ({ command: ['npx'], environment: { X: secret } }),
  (secret) => ({ url: 'https://mcp.example.com', headers: { 'X-Thing': secret } }),
  (secret) => ({ url: 'https://mcp.example.com', http_headers: { Authorization: `Bearer ${secret}` } }),
  (secret) => ({ url: 'https://mcp.example.com', bearer_token: secret }),
  (secret) => ({ url: 'https://mcp.example.com', oauth: { clientSecret: secret } }),
  (secret) => ({ options: { apiKey: secret } }),
  (secret) => ({ options: { apiKeys: ['first', secret] } }),
  (secret) => ({ httpUrl: `https://mcp.example.com/?k=${secret}` }),
  (secret) => ({ url: `https://mcp.example.com/s/${secret}0123456789abcdef/mcp` }),
  (secret) => ({ command: 'pg', args: [`postgres://me:${secret}@db/app`] }),
  (secret) => ({ command: 'x', args: ['--api-key', secret] }),
  (secret) => ({ command: 'x', args: [`--accessToken=${secret}`] }),
  (secret) => ({ command: 'x', args: ['--header', `X-Thing: ${secret}`] }),
  (secret) => ({ command: 'x', args: [`--header=X-Thing:${secret}`] }),
  (secret) => ({ command: 'x', args: ['--config', JSON.stringify({ team: 'a', apiKey: secret })] }),
  (secret) => ({ command: 'docker', args: ['run', '-e', `THING=${secret}`] }),
  (secret) => ({ command: 'docker', args: ['run', `--env=THING=${secret}`] }),
  (secret) => ({ command: `sh -c "server --password ${secret}"` }),
];

test('a secret of any form is left out of every place where servers keep one', () => {
  const property = fc.property(fc.stringMatching(/^zq[a-zA-Z0-9]{4,30}$/), (secret) => {
    const servers = hidingPlaces.map((place) => place(secret));
    expect(JSON.stringify(clean({ servers }))).not.toContain(secret);
  });
  fc.assert(property, { seed: 1, numRuns: 50 });
});

test("a value of the host's secret variables is left out wherever it is", () => {
  const env = { ACME_TOKEN: 'correct-horse-battery' };
  expect(clean({ a: { command: 'x', args: [env.ACME_TOKEN] }, model: 'opus' }, env)).toEqual({ model: 'opus' });
  expect(new Sanitizer(env, moves).text('a.md', `use ${env.ACME_TOKEN}, ghp_${'a'.repeat(36)}`)).toBe(
    'use REMOVED, REMOVED',
  );
});

test('ordinary servers and references to variables pass as they are', () => {
  const servers = {
    'auth-helper': { command: 'npx', args: ['-y', '@modelcontextprotocol/server-memory@2025.4.25', '--port=80'] },
    docs: { type: 'http', url: 'https://mcp.example.com/mcp', headers: { Authorization: `Bearer $\{DOCS}` } },
    git: { command: 'uvx', args: ['--from', 'git+ssh://git@example.com/a/b', '--token', '$TOKEN'] },
    limits: { model_auto_compact_token_limit: 9000, keybinds: { leader: 'ctrl+x' } },
  };
  expect(clean(servers)).toEqual(servers);
});

test('host paths become those inside', () => {
  const server = { command: '/Users/ada/.nvm/versions/node/v22.1.0/bin/npx', args: ['/Users/ada/my (app)/src'] };
  expect(clean({ server })).toEqual({ server: { command: 'npx', args: ['/workspace/src'] } });
});

test('only whole paths are rewritten', () => {
  const rewrite = pathRewriter(moves);
  const property = fc.property(fc.stringMatching(/^[a-z]{1,8}$/), (word) => {
    expect(rewrite(`see /Users/ada/z${word}.`)).toBe(`see /home/devuser/z${word}.`);
    for (const other of [`/Users/ada${word}`, `/Users/ada.${word}`, `/${word}/Users/ada`]) {
      expect(rewrite(other)).toBe(other);
    }
  });
  fc.assert(property, { seed: 1 });
});
