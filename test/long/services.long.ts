import { rmSync } from 'node:fs';
import { dirname } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { ensureServiceImages } from '../sandbox/services/images.ts';
import { type Box, createBox, eachEngine, useWorld } from '../support/index.ts';

const SETTINGS = `
[services.db]
image = "postgres:15"
env = { POSTGRES_PASSWORD = "postgres", POSTGRES_DB = "app" }
[services.cache]
image = "redis:7"
[image]
packages = ["postgresql-client"]
[profiles.no-password.services.db]
image = "postgres:15"
env = {}
[profiles.wrong-port.services.cache]
image = "redis:7"
port = 6380
timeout = 1
[profiles.as-root.services.cache]
image = "redis:7"
user = "root"
`;

const sql = (box, query) => box.sh(`psql postgres://postgres:postgres@localhost/app -qAtc "${query}"`);
const redis = (box, line) =>
  box.exec(['bash', '-c', 'exec 3<>/dev/tcp/localhost/6379; echo "$0" >&3; head -n1 <&3', line]);

eachEngine(
  'services',
  (engine) => {
    const world = useWorld(engine);
    const names = async (...args) => (await world.ok(engine.backend, args)).split('\n').filter(Boolean).sort();
    const containers = () => names('ps', '--all', '--filter=name=^ai-svc-', '--format={{.Names}}');
    const volumes = async () => (await names('volume', 'ls', '--quiet')).filter((name) => !before.includes(name));
    const container = async (pattern) => (await containers()).find((name) => pattern.test(name));
    let before = [];
    let repo: string;
    let one: Box;
    let two: Box;

    beforeAll(async () => {
      await ensureServiceImages(engine);
      before = await volumes();
      repo = await world.repo({ '.agent-infra.toml': SETTINGS });
    }, 900_000);

    test('nothing starts without trust', async () => {
      expect((await world.ai(['sandbox', 'create', 'svc-one', '--yes'])).stderr).toContain('services.db.image');
      expect(await containers()).toEqual([]);
      await world.ok('ai', ['sandbox', 'trust']);
    });

    test('two branches run conflicting migrations', async () => {
      one = await createBox(world, repo, 'svc-one');
      two = await createBox(world, repo, 'svc-two', '--profile', 'as-root');
      await sql(one, 'create table users (id int); insert into users values (7)');
      await sql(two, "create table users (email text); insert into users values ('a@example.com')");
      expect([await sql(one, 'table users'), await sql(two, 'table users')]).toEqual(['7', 'a@example.com']);
      expect((await redis(one, 'incr visits')).stdout).toBe(':1\r\n');
      expect((await redis(two, 'incr visits')).stdout).toBe(':1\r\n');
    });

    test("a service has no privileges, and only the sandbox's network", async () => {
      const inside = async (pattern, script) =>
        world.ok(engine.backend, ['exec', await container(pattern), 'sh', '-c', script]);
      const facts = await inside(/one.*db$/, 'id -un; grep -E "CapBnd|NoNewPrivs" /proc/self/status');
      expect(facts).toMatch(/^postgres\nCapBnd:\t0+\nNoNewPrivs:\t1$/);
      expect(await inside(/one.*db$/, 'readlink /proc/self/ns/net')).toBe(await one.sh('readlink /proc/self/ns/net'));
      expect(await inside(/two.*cache$/, 'grep CapBnd /proc/self/status')).toMatch(/\t0+cb$/);
    });

    test('create starts a service that has ended, and prune touches none', async () => {
      await world.ok(engine.backend, ['kill', await container(/one.*db$/)]);
      expect((await one.info()).warnings).toEqual([expect.stringContaining('The service db has ended')]);
      expect((await two.info()).warnings).toEqual([]);
      expect((await one.ai('create')).stdout).toContain('db on localhost:5432');
      expect((await one.info()).warnings).toEqual([]);
      await world.ok('ai', ['sandbox', 'prune']);
      expect(await sql(one, 'table users')).toBe('7');
    });

    test('data stays through stop, add, rm and restore', async () => {
      expect((await one.ai('stop')).exitCode).toBe(0);
      expect((await containers()).filter((name) => /one.*(db|cache)$/.test(name))).toEqual([]);
      await one.sh('echo kept > ~/note; echo draft > draft');
      expect((await one.ai('add', 'no-such-package-here')).exitCode).toBe(1);
      expect((await one.ai('add', 'jq')).stdout).toContain('is rebuilt with jq');
      expect((await one.ai('rm', '--force')).exitCode).toBe(0);
      await world.ok('ai', ['sandbox', 'prune']);
      expect((await containers()).filter((name) => name.includes('one'))).toEqual([]);
      expect((await one.ai('restore')).exitCode).toBe(0);
      expect(await one.sh('cat ~/note draft; echo 1 | jq .')).toBe('kept\ndraft\n1');
      expect((await two.exec(['sh', '-c', 'command -v jq'])).stdout).toBe('');
      expect(await sql(one, 'table users')).toBe('7');
      expect((await redis(one, 'incr visits')).stdout).toBe(':2\r\n');
    });

    test.each([
      ['no-password', /The service db ended.*POSTGRES_PASSWORD/s],
      ['wrong-port', /The service cache was not ready after 1 s: nothing listens on port 6380/],
    ])('a service that fails (%s) is explained, and leaves nothing', async (profile, words) => {
      const had = [await containers(), await volumes()];
      expect((await world.ai(['sandbox', 'create', 'svc-bad', '--profile', profile])).stderr).toMatch(words);
      expect([await containers(), await volumes()]).toEqual(had);
    });

    test('prune clears the trash, and the services of a sandbox whose folder is gone', async () => {
      expect(await volumes()).toHaveLength(4);
      await one.ai('rm', '--force');
      await world.endBroker();
      rmSync(dirname(two.worktree), { recursive: true });
      await world.ok('ai', ['sandbox', 'prune', '--trash', '--yes']);
      expect([await containers(), await volumes()]).toEqual([[], []]);
    });
  },
  ['docker', 'podman', 'podman-rootless'],
);
