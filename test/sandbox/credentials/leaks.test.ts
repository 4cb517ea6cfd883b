import { randomBytes } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { gatewayUrl } from '../../../lib/sandbox/credentials/providers.ts';
import { grepTree, mainEngines, useWorld } from '../../support/index.ts';
import { serve } from '../network/mocks.ts';

const AGENTS = { 'claude-code': 'claude', codex: 'codex', 'gemini-cli': 'gemini', opencode: 'opencode' };

/** Fills a host with made-up secrets, and gives the text to search for, by what it is. */
async function plant(world, repo, upstream) {
  const needles = {};
  const secret = (name) => {
    needles[name] = `made-up-${randomBytes(12).toString('hex')}`;
    return needles[name];
  };
  const file = (path, content) =>
    world.write(join(world.home, path), typeof content === 'string' ? content : JSON.stringify(content), 0o600);

  const variables = 'ANTHROPIC_API_KEY OPENAI_API_KEY GEMINI_API_KEY AWS_SECRET_ACCESS_KEY GH_TOKEN NPM_TOKEN ANYTHING';
  for (const name of variables.split(' ')) world.env[name] = secret(name);
  Object.assign(world.env, { ANTHROPIC_BASE_URL: upstream, AWS_EC2_METADATA_DISABLED: 'true' });

  const sshKey = join(world.mkdir(join(world.home, '.ssh')), 'id_ed25519');
  await world.ok('ssh-keygen', ['-q', '-t', 'ed25519', '-N', '', '-f', sshKey]);
  needles.ssh = readFileSync(sshKey, 'utf8').split('\n')[4];
  const gpg = ['--batch', '--passphrase', '', '--pinentry-mode', 'loopback'];
  await world.ok('gpg', [...gpg, '--quick-generate-key', 'Test <test@example.com>', 'ed25519', 'sign']);
  const keys = join(world.home, '.gnupg/private-keys-v1.d');
  const stored = readFileSync(join(keys, readdirSync(keys)[0]), 'latin1');
  needles.gpg = /[0-9A-F]{24}/.exec(stored.slice(stored.search(/\(d\s/)))[0];
  await world.git(repo, 'config', '--global', 'commit.gpgsign', 'true');

  file('.npmrc', `@corp:registry=https://npm.corp.test/\n//npm.corp.test/:_authToken=${secret('npmrc')}\n`);
  file('.netrc', `machine git.corp.test login me password ${secret('netrc')}\n`);
  file('.git-credentials', `https://me:${secret('git-credentials')}@git.corp.test\n`);
  file('.config/gh/hosts.yml', `github.com:\n  oauth_token: ${secret('gh')}\n`);
  file('.aws/credentials', `[default]\naws_secret_access_key=${secret('aws')}\n`);
  await world.git(repo, 'config', '--global', 'http.extraHeader', `Authorization: Bearer ${secret('git header')}`);
  await world.git(repo, 'config', '--global', 'github.token', secret('git setting'));
  await world.git(repo, 'remote', 'add', 'origin', `https://me:${secret('git remote')}@git.corp.test/app.git`);
  world.write(join(repo, '.env'), secret('stashed file'));
  await world.git(repo, 'stash', 'push', '--all');
  world.write(join(repo, '.env'), secret('ignored file'));

  const server = (name) => ({ db: { command: 'db', env: { DB_PASSWORD: secret(`${name} MCP`) } } });
  file('.claude/settings.json', { model: 'opus', env: { SOME_TOKEN: secret('claude env') } });
  file('.claude/.credentials.json', { claudeAiOauth: { refreshToken: secret('claude login') } });
  file('.claude.json', { primaryApiKey: secret('claude key'), mcpServers: server('claude') });
  file('.codex/auth.json', { OPENAI_API_KEY: secret('codex key'), tokens: { refresh_token: secret('codex login') } });
  file('.codex/config.toml', `[mcp_servers.db]\ncommand = "db"\nenv.API_KEY = "${secret('codex MCP')}"\n`);
  file('.gemini/.env', `GEMINI_API_KEY=${secret('gemini key')}\n`);
  file('.gemini/oauth_creds.json', { refresh_token: secret('gemini login') });
  file('.gemini/settings.json', { mcpServers: server('gemini') });
  file('.local/share/opencode/auth.json', { openai: { type: 'api', key: secret('opencode key') } });
  file('.config/opencode/opencode.json', { provider: { corp: { options: { apiKey: secret('opencode option') } } } });
  file('.agent-infra/logins/gemini.json', { version: 1, refreshToken: secret('shared login') });
  return needles;
}

mainEngines('made-up secrets on the host', (engine) => {
  // The agents' settings are seeded for real. Their programs are stand-ins, whose install saves all that it could see.
  const control = `control-${randomBytes(12).toString('hex')}`;
  const install = (command) =>
    `env > "$PREFIX/${control}"\nprintf '#!/bin/sh\\necho 1.0.0\\n' > "$PREFIX/bin/${command}"\nchmod +x "$PREFIX/bin/${command}"`;
  const agents = Object.fromEntries(
    Object.entries(AGENTS).map(([name, command]) => [name, { install: install(command) }]),
  );
  const world = useWorld(engine, { tools: Object.keys(AGENTS), agents });
  afterAll(() => world.run('gpgconf', ['--kill', 'all']));

  test("are nowhere in a sandbox that has used them, nor in the engine's or our own records", async () => {
    const sent = [];
    const { port } = await serve((req, res) => {
      sent.push(req.headers['x-api-key']);
      res.writeHead(400).end(JSON.stringify(req.headers));
    });
    const repo = await world.repo({ '.gitignore': '.env\n' });
    const needles = { ...(await plant(world, repo, `http://127.0.0.1:${port}`)), control };
    // The control is put, on purpose, in each place that is searched: as the branch's name, and then by the agent.
    const creating = await world.ai(['sandbox', 'create', control, '--verbose']);
    expect(creating.exitCode, creating.output).toBe(0);
    const inside = (script, input?) =>
      world.ok('ai', ['sandbox', 'exec', control, '--', 'sh', '-c', script], { input });
    await inside(`curl -sS -d {} ${gatewayUrl('anthropic')}/v1/messages > reply && echo $AGENT_INFRA_BRANCH >> reply
      git add reply && git commit -qm Reply`);
    expect(sent).toEqual([needles.ANTHROPIC_API_KEY]);

    const list = Object.values(needles).join('\n');
    const grep = 'grep -a -o -h -s -F -D skip';
    // On bubblewrap, /usr is this machine's own: read-only, far too large to search, and older than the secrets.
    const skipped = ['/proc', '/sys', '/dev/shm/list', ...(engine.backend === 'bubblewrap' ? ['/usr'] : [])];
    const find = `find / ${skipped.map((path) => `-path ${path} -prune -o`).join(' ')} -type f`;
    const host = (file, ...args) => world.ok(file, args);
    const containers = async () => {
      const ids = await host(engine.backend, 'ps', '--quiet', '--filter', `name=${control.slice(0, 20)}`);
      const image = await host(engine.backend, 'inspect', '--format', '{{.Image}}', ids);
      const asks = [
        ['inspect', ids, image],
        ['history', '--no-trunc', image],
        ['logs', ids],
      ];
      return (await Promise.all(asks.map((args) => world.run(engine.backend, args))))
        .map(({ output }) => output)
        .join();
    };
    const places = {
      files: await inside(`cat > /dev/shm/list; ${find} -exec ${grep} -f /dev/shm/list {} +; true`, list),
      objects: await inside('git cat-file --batch-all-objects --batch'),
      processes: await inside('cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline 2>/dev/null; true'),
      engine:
        (engine.backend === 'bubblewrap' ? '' : await containers()) +
        (await world.run('pgrep', ['-af', list.replaceAll('+', '.').replaceAll('\n', '|')])).stdout,
      state: await grepTree(world, ['-aohF', '-f', '-', '--exclude-dir=logins', world.state], list),
      output: creating.output,
    };
    for (const [place, text] of Object.entries(places)) {
      const found = Object.keys(needles).filter((name) => text.includes(needles[name]));
      expect.soft(found, place).toEqual(['control']);
    }
  });
});
