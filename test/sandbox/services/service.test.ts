import { expect, test } from 'vitest';
import { refuseSharedPorts, serviceOf } from '../../../lib/sandbox/services/service.ts';
import { createBox, ensureNodeImage, oneEngine, useWorld } from '../../support/index.ts';
import { withFiles } from '../config/files.ts';

const service = (name, Config, settings) => serviceOf(name, { image: 'x', data: [], ...settings }, { Config });
const POSTGRES = { Cmd: ['postgres'], Volumes: { '/var/lib/postgresql/': {} }, ExposedPorts: { '5432/tcp': {} } };

test('an image gives the user, the data, the port and the health check, unless the settings do', () => {
  expect(service('db', POSTGRES)).toMatchObject({ user: 'postgres', data: ['/var/lib/postgresql'], ports: [5432] });
  const moved = service('db', POSTGRES, { port: 5433, user: '70', data: ['/var/lib/postgresql', '/wal'] });
  expect(moved).toMatchObject({ user: '70', data: ['/var/lib/postgresql', '/wal'], ports: [5433] });
  expect(moved.health.at(-1)).toContain('--port=5433');
  expect(service('cache', { Cmd: ['redis-server'] }, { port: 1 })).toMatchObject({ user: 'redis', data: ['/data'] });
  const other = service('dns', { ExposedPorts: { '53/udp': {} }, Healthcheck: { Test: ['CMD', '/check', 'a b'] } });
  expect(other).toMatchObject({ user: undefined, ports: [], health: ['/check', 'a b'] });
});

test('a service that cannot be checked, or whose port is taken, is refused', () => {
  expect(() => service('job', { Healthcheck: { Test: ['NONE'] } })).toThrow('no way to tell');
  const [first, second] = [service('a', POSTGRES), service('b', POSTGRES)];
  expect(() => refuseSharedPorts([first, second], [])).toThrow('b and the service a both want port 5432');
  expect(() => refuseSharedPorts([first], [5432])).toThrow('network.host_ports');
  refuseSharedPorts([first, service('b', POSTGRES, { port: 5433 })], [6379]);
});

test("a repository's service needs trust, and bad values are named", async () => {
  const { load, refusal, trust } = withFiles({ repo: '[services.db]\nimage = "postgres:17"\nenv = { PGPORT = 5433 }' });
  expect((await refusal()).message).toContain('services.db.image = "postgres:17"');
  await trust();
  expect((await load()).services.db).toEqual({ image: 'postgres:17', env: { PGPORT: '5433' }, data: [], timeout: 60 });
  const bad = { image: '--privileged', user: '-x', data: ['/a/../b', '/a,source=/'], env: { 'A=B': '' }, port: 0 };
  const { message } = await refusal({ overrides: { services: { db: bad, other: {} } } });
  expect(message).toContain('7 problems');
});

oneEngine(
  'what needs an image',
  (engine) => {
    const world = useWorld(engine, '[profiles.db.services.db]\nimage = "postgres:17"');

    test('is refused with the way out', async () => {
      const repo = await world.repo();
      const refused = await world.ai(['sandbox', 'create', 'one', '--profile', 'db']);
      expect(refused.stderr).toMatch(/cannot run these services: db.*--backend docker/s);
      expect(await world.git(repo, 'branch', '--list', 'one')).toBe('');
      const box = await createBox(world, repo, 'one');
      expect((await box.ai('add', 'jq')).stderr).toContain('has no image to add packages to');
      expect((await box.ai('add', 'jq', 'tree', '--settings')).stdout).toContain('packages = ["jq", "tree"]');
      expect((await box.ai('add', 'jq; id', '--settings')).stderr).toContain('must be one package name');
    });
  },
  ['bubblewrap'],
);

oneEngine(
  'a service that has ended',
  (engine) => {
    const world = useWorld(engine, { runtimes: [] });

    test('shows in ls, with a command for its log that works', async () => {
      const job = {
        image: await ensureNodeImage(engine),
        command: ['sh', '-c', 'echo begun; sleep 600'],
        health: 'true',
      };
      world.configure({ services: { job } });
      const box = await createBox(world, await world.repo(), 'ended');
      expect((await box.info()).warnings).toEqual([]);
      const names = await world.ok('docker', ['ps', '--filter=name=^ai-ended-.*-job$', '--format={{.Names}}']);
      await world.ok('docker', ['stop', '-t', '0', names]);
      const [warning] = (await box.info()).warnings;
      expect(warning).toContain('The service job has ended');
      expect(await world.ok('sh', ['-c', warning.split('`')[1]])).toBe('begun');
    });
  },
  ['docker'],
);
