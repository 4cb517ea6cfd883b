import { text } from 'node:stream/consumers';
import { beforeAll, expect, test } from 'vitest';
import { oneEngine, useWorld } from '../../support/index.ts';
import { privateCertificate, serve } from '../network/mocks.ts';

oneEngine('gh', (engine) => {
  const world = useWorld(engine, { github: { enabled: true } });
  const seen = [];
  const env: Record<string, string> = {};
  const inside = (script, extra?) =>
    world.ai(['sandbox', 'exec', 'work', '--', 'sh', '-ec', script], { env: { ...env, ...extra } });
  let storage: string;

  beforeAll(async () => {
    const tls = privateCertificate();
    const handler = async (req, res) => {
      seen.push([req.method, req.url, req.headers.authorization, await text(req)]);
      if (req.url.endsWith('/logs')) res.writeHead(302, { location: `https://${storage}/log?signed=1` }).end();
      else res.writeHead(200, { 'content-type': 'application/json' }).end('{"login":"ada"}');
    };
    storage = `127.0.0.1:${(await serve(handler, tls)).port}`;
    env.GH_HOST = `127.0.0.1:${(await serve(handler, tls)).port}`;
    env.GH_ENTERPRISE_TOKEN = 'made-up-token';
    env.SSL_CERT_FILE = world.write(`${world.root}/ca.pem`, tls.cert);
    await world.repo();
    await world.ok('ai', ['sandbox', 'create', 'work'], { env });
  });

  test("requests get the host's token, which is nowhere inside", async () => {
    expect(await inside('gh api user -f a=b --jq .login')).toMatchObject({ exitCode: 0, stdout: 'ada\n' });
    expect(seen.at(-1)).toEqual(['POST', '/api/v3/user', 'token made-up-token', '{"a":"b"}']);
    const search = await inside('env; gh auth token; grep -rs made-up-token /agent-infra/control ~ || true');
    expect(search.stdout).toContain('added-by-the-host');
    expect(search.stdout).not.toContain('made-up-token');
  });

  test("without a variable, the token is that of the host's gh", async () => {
    const none = { GH_ENTERPRISE_TOKEN: undefined };
    expect((await inside('gh api user', none)).stderr).toContain('gh auth login');
    world.write(`${world.home}/.config/gh/hosts.yml`, `"${env.GH_HOST}":\n  user: ada\n  oauth_token: stored-token\n`);
    expect(await inside('gh api user', none)).toMatchObject({ exitCode: 0 });
    expect(seen.at(-1)[2]).toBe('token stored-token');
  });

  test('another host is reached only by a redirect, and with no token', async () => {
    const before = seen.length;
    expect((await inside(`gh api https://${storage}/log`)).stderr).toContain('gh may not reach');
    expect(seen).toHaveLength(before);
    expect(await inside('gh api logs')).toMatchObject({ exitCode: 0 });
    expect(seen.at(-1)).toEqual(['GET', '/log?signed=1', undefined, '']);
  });
});
