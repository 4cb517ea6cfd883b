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

test("a password that a skill's text names as one is taken out", () => {
  const lines = (secret) => [
    `---\nname: deploy\npassword: ${secret}\n---`,
    `The password for the staging database is ${secret}.`,
    `Log in as admin with password \`${secret}\`.`,
    `**Password:** ${secret}`,
    `| Password | ${secret} |`,
    `PGPASSWORD=${secret} psql`,
    `{"apiKey": "${secret}"}`,
    `deploy --token ${secret}`,
    `psql postgres://me:${secret}@db/app`,
    `curl -H "Authorization: Bearer ${secret}" -u me:${secret} host`,
    `mysql -u root -p${secret}`,
  ];
  const property = fc.property(fc.stringMatching(/^zq[0-9][a-zA-Z0-9!#]{2,30}x$/), (secret) => {
    const sanitizer = new Sanitizer({}, moves);
    expect(sanitizer.text('SKILL.md', lines(secret).join('\n'))).toBe(lines('REMOVED').join('\n'));
    expect([...sanitizer.leftOut]).toEqual(['a key in SKILL.md']);
  });
  fc.assert(property, { seed: 1, numRuns: 50 });
  expect(new Sanitizer({}, moves).text('a.md', 'The password is "open sesame".')).toBe('The password is "REMOVED".');
});

test.each([
  ['SKILL.md', 'The password is required. Ask for the password first, and use `--token $TOKEN` or password: <yours>.'],
  ['SKILL.md', 'max_tokens: 4096, and the token is valid for 24h. See https://me:$PASS@host and API_KEY=MY_KEY_2.'],
  ['run.py', 'password = getpass()\ntoken = sha256_digest\nsecret = args.secret2\nif token == "base64x": pass'],
  ['run.ts', 'type A = { password: string; token: Base64Text }; const labels = { password: "Your password" };'],
  ['run.sh', 'PASSWORD="$1"; TOKEN=$(cat token2); cd "$PWD/v2beta1"'],
])('what only speaks of passwords in %s stays', (name, text) => {
  expect(new Sanitizer({}, moves).text(name, text)).toBe(text);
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
