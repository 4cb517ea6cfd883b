import { randomBytes } from 'node:crypto';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { oneEngine, until, useWorld } from '../support/index.ts';
import { connectMcp, type McpClient } from '../support/mcp.ts';

oneEngine('the MCP server', (engine) => {
  const world = useWorld(engine, { profiles: { offline: { network: { mode: 'none' } } } });
  const clients: McpClient[] = [];
  const sandbox = 'mcp/work';
  let repo: string;
  let mcp: McpClient;
  const connect = async (...flags: string[]) => {
    const client = await connectMcp(world, world.root, '--repo', repo, ...flags);
    clients.push(client);
    return client;
  };
  const refusal = async (client: McpClient, name: string, input: object) => {
    const { failed, facts, texts } = await client.call(name, input);
    expect(failed).toBe(true);
    return facts.error?.code ?? texts[0];
  };
  beforeAll(async () => {
    repo = await world.repo();
    await world.ok('ai', ['sandbox', 'create', 'mcp/users']);
    mcp = await connect('--profile', 'offline');
    expect((await mcp.ok('create', { name: 'work' })).facts).toEqual({
      sandbox,
      folder: '/workspace',
      network: 'none',
    });
  });
  afterAll(() => Promise.all(clients.map(({ client }) => client.close())));

  test('lets a model write, run, save and review', async () => {
    await mcp.ok('write_file', { sandbox, path: 'src/hi.sh', content: 'echo hi; cat >&2; exit 3\n' });
    expect(await mcp.ok('exec', { sandbox: 'work', command: 'sh hi.sh', cwd: 'src', stdin: 'in' })).toMatchObject({
      facts: { exitCode: 3, timedOut: false, truncated: false },
      texts: ['stdout:\nhi\n', 'stderr:\nin'],
    });
    const listed = await mcp.ok('list_files', { sandbox, path: 'src' });
    expect(listed.facts).toEqual({ truncated: false, entries: [{ path: 'hi.sh', type: 'file', size: 25 }] });
    const diff = await mcp.ok('diff', { sandbox, paths: ['/workspace/src', '.'] });
    expect(diff.facts).toMatchObject({ truncated: false, files: [{ path: 'src/hi.sh', uncommitted: true }] });
    expect(diff.texts[0]).toContain('+echo hi');
    expect((await mcp.ok('checkpoint', { sandbox })).facts.checkpoint).toBe(1);
    expect(await refusal(mcp, 'remove', { sandbox })).toBe('UNCOMMITTED_WORK');
    await mcp.ok('exec', { sandbox, command: 'git add src && git commit -m Greet' });
    expect(await world.git(repo, 'log', '-1', '--format=%s', sandbox)).toBe('Greet');
  });

  test('bounds every reply, and gives a long file in parts', async () => {
    const command =
      'mkdir many; (cd many; seq 1100 | xargs touch); seq 50000 > many/long; cat many/long; cat many/long >&2';
    const replies = [
      await mcp.ok('exec', { sandbox, command }),
      await mcp.ok('list_files', { sandbox, recursive: true }),
      await mcp.ok('diff', { sandbox }),
    ];
    for (const { facts, texts } of replies) {
      expect(facts.truncated).toBe(true);
      expect(JSON.stringify(facts).length + texts.join('').length).toBeLessThan(48 * 1024);
    }
    expect(replies[0].texts[0]).toMatch(/^stdout:\n1\n2\n.*\n50000\n$/s);
    await mcp.ok('exec', { sandbox, command: 'rm -r many' });

    for (const [bytes, encoding] of [
      [Buffer.from('€'.repeat(30_000)), 'utf8'],
      [randomBytes(60_000), 'base64'],
    ] as const) {
      await mcp.ok('write_file', { sandbox, path: '/tmp/long', content: bytes.toString(encoding), encoding });
      const parts: Buffer[] = [];
      for (let offset = 0; offset !== undefined; ) {
        const { facts, texts } = await mcp.ok('read_file', { sandbox, path: '/tmp/long', offset });
        expect(facts).toMatchObject({ size: bytes.length, encoding });
        parts.push(Buffer.from(texts[0], encoding));
        offset = facts.nextOffset;
      }
      expect([parts.length, Buffer.concat(parts).equals(bytes)]).toEqual([3, true]);
    }
  });

  test('ends a command that is cancelled or overdue', async () => {
    const exec = async (command: string, more = {}) => (await mcp.ok('exec', { sandbox, command, ...more })).facts;
    expect(await exec('sleep 100', { timeoutSeconds: 0.05 })).toMatchObject({ timedOut: true });
    const abort = new AbortController();
    const command = 'exec flock /tmp/held sh -c "touch /tmp/taken; sleep 100"';
    const call = mcp.client.callTool({ name: 'exec', arguments: { sandbox, command } }, { signal: abort.signal });
    await until(async () => (await exec('test -e /tmp/taken')).exitCode === 0);
    abort.abort();
    await expect(call).rejects.toThrow();
    expect(await exec('flock -w 30 /tmp/held true')).toMatchObject({ exitCode: 0 });
  });

  test('gives a model no way to widen its policy, merge, or leave the repository', async () => {
    const { tools } = await mcp.client.listTools();
    expect(tools.map(({ name }) => name).join(' ')).toBe(
      'create list remove exec read_file write_file list_files diff checkpoint',
    );
    for (const extra of [{ config: { network: { mode: 'full' } } }, { profile: 'other' }, { repo: world.root }]) {
      expect(await refusal(mcp, 'create', { name: 'wide', ...extra })).toContain('Unrecognized key');
    }
    expect(await refusal(mcp, 'remove', { sandbox, force: true })).toContain('Unrecognized key');
    expect(await refusal(mcp, 'create', { name: '../main' })).toBe('INVALID_BRANCH');
    await world.git(repo, 'update-ref', 'refs/stash', 'main');
    for (const base of ['stash', 'stash@{0}', 'main^{commit}']) {
      expect(await refusal(mcp, 'create', { name: 'based', base })).toBe('BASE_NOT_FOUND');
    }
    expect(await refusal(mcp, 'diff', { sandbox, paths: [repo] })).toBe('INVALID_PATH');
    expect(await refusal(mcp, 'read_file', { sandbox, path: '../etc/passwd' })).toBe('OUTSIDE_ROOTS');
    expect(await refusal(mcp, 'write_file', { sandbox, path: 'x', content: '!', encoding: 'base64' })).toBe(
      'INVALID_OPTION',
    );
  });

  test("keeps a model out of the user's sandboxes, and of another server's", async () => {
    const other = await connect('--profile', 'offline', '--share', 'mcp/users', '--max-sandboxes', '0');
    for (const [client, name] of [
      [mcp, 'mcp/users'],
      [other, sandbox],
    ] as const) {
      expect(await refusal(client, 'exec', { sandbox: name, command: 'true' })).toBe('SANDBOX_NOT_FOUND');
      expect(await refusal(client, 'remove', { sandbox: name })).toBe('SANDBOX_NOT_FOUND');
      expect(JSON.stringify(await client.ok('list'))).not.toContain(name);
    }
    expect(await refusal(mcp, 'create', { name: 'users' })).toBe('NOT_YOURS');
    expect(await refusal(other, 'create', { name: 'more' })).toBe('TOO_MANY_SANDBOXES');
    expect((await other.ok('read_file', { sandbox: 'mcp/users', path: 'README.md' })).texts).toEqual(['hello\n']);
    expect(await refusal(other, 'remove', { sandbox: 'mcp/users' })).toBe('NOT_YOURS');
  });

  test('leaves a sandbox to the next server with the same settings, which may not remove it', async () => {
    const first = await connect();
    const steps: unknown[] = [];
    const create = { name: 'create', arguments: { name: 'main', base: 'main' } };
    await first.client.callTool(create, { timeout: 180_000, onprogress: ({ message }) => steps.push(message) });
    expect(steps).toContainEqual(expect.stringContaining('Starting mcp/main'));
    const next = await connect();
    expect(await refusal(next, 'create', { name: 'main' })).toBe('NOT_YOURS');
    await first.client.close();
    await until(async () => (await next.ok('list')).facts.resumable.includes('mcp/main'));

    expect(await refusal(mcp, 'create', { name: 'main' })).toBe('NOT_YOURS');
    await next.ok('create', { name: 'main' });
    expect((await next.ok('list')).facts.sandboxes).toMatchObject([{ sandbox: 'mcp/main', state: 'running' }]);
    expect(await refusal(next, 'remove', { sandbox: 'main' })).toBe('NOT_YOURS');
    await next.ok('create', { name: 'brief' });
    expect((await next.ok('remove', { sandbox: 'brief' })).facts).toEqual({ removed: 'mcp/brief' });
  });

  test('exits with its input, and says what is wrong with its flags', async () => {
    expect(await world.ai(['sandbox', 'mcp'])).toMatchObject({ exitCode: 0, output: '' });
    const lost = await world.ai(['sandbox', 'mcp'], { cwd: world.root });
    expect(lost).toMatchObject({ exitCode: 1, stdout: '', stderr: expect.stringContaining('NOT_A_REPOSITORY') });
  });
});
