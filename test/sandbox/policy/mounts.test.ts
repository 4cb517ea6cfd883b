import { symlinkSync } from 'node:fs';
import { join, posix } from 'node:path';
import fc from 'fast-check';
import { beforeAll, expect, test } from 'vitest';
import { pathOnEngine } from '../../../lib/sandbox/backends/container/beside.ts';
import { checkMounts } from '../../../lib/sandbox/policy/mounts.ts';
import { useWorld } from '../../support/index.ts';
import { withFiles } from '../config/files.ts';

const world = useWorld();
const data = world.mkdir(join(world.root, 'data'));
beforeAll(() => world.enter());

const mount = (source, target = '/data', writable = false) => ({ label: 'm', source, target, writable });

test("the state folder and an engine's socket are refused, with what holds them and what links to them", () => {
  const socket = world.write(join(world.root, 'engine/run/sock'), '');
  const engine = { env: { DOCKER_HOST: `unix://${socket}` } };
  symlinkSync(world.state, join(world.root, 'link'));
  for (const source of [world.state, join(world.state, 'config.toml'), '~', '/', join(world.root, 'link')])
    expect(() => checkMounts([mount(source)], engine), source).toThrow(/state folder/);
  for (const source of [socket, join(world.root, 'engine')])
    expect(() => checkMounts([mount(source)], engine), source).toThrow(/where an engine listens/);
  expect(checkMounts([mount(data)], engine)).toEqual([{ source: data, target: '/data', readOnly: true, ours: false }]);
});

test('so is the folder where a stopped engine will listen, behind a link', () => {
  const real = world.mkdir(join(world.root, 'stopped'));
  symlinkSync(real, join(world.root, 'alias'));
  const engine = { env: { DOCKER_HOST: `unix://${world.root}/alias/run/sock` } };
  expect(() => checkMounts([mount(real)], engine)).toThrow(/where an engine listens/);
});

test('a source is not followed out of a folder that a sandbox writes', () => {
  const project = world.mkdir(join(world.root, 'project'));
  symlinkSync(data, join(project, 'data'));
  expect(() => checkMounts([mount(project, '/p', true), mount(join(project, 'data'))])).toThrow(/link out of/);
  expect(checkMounts([mount(project, '/p'), mount(join(project, 'data'))])[1].source).toBe(data);
});

test("accepted targets never overlap each other or the sandbox's own, however they are spelled", () => {
  const part = fc.constantFrom('a', 'b', 'mnt', 'workspace', 'agent-infra', 'proc', '..', '.', '');
  const target = fc.array(part, { maxLength: 4 }).map((parts) => `/${parts.join('/')}`);
  const within = (a, b) => !posix.relative(b, a).startsWith('..');
  const property = fc.property(fc.array(target, { minLength: 1, maxLength: 3 }), (targets) => {
    const all = [...targets.map((each) => posix.resolve(each)), '/workspace', '/agent-infra', '/proc'];
    const clash = all.some((a, i) => all.some((b, j) => i !== j && within(a, b)));
    const checking = () => checkMounts(targets.map((each) => mount(data, each))).map((each) => each.target);
    if (clash) expect(checking).toThrow(/cannot be mounted/);
    else expect(checking()).toEqual(all.slice(0, -3));
  });
  fc.assert(property, { seed: 7, numRuns: 200 });
});

test('a caller in a container names paths by its deepest volume, and is told of one that is on none', () => {
  const callerMounts = [
    { source: '/srv/app', target: '/app' },
    { source: '/volumes/v/_data', target: '/app/out' },
    { source: '', target: '/app/tmpfs' },
  ];
  const engine = { backend: 'docker' as const, callerMounts };
  expect(['/app/a', '/app/out/b', '/app/outer'].map((path) => pathOnEngine(engine, path))).toEqual([
    '/srv/app/a',
    '/volumes/v/_data/b',
    '/srv/app/outer',
  ]);
  for (const path of ['/apple', '/app/tmpfs/c'])
    expect(() => pathOnEngine(engine, path)).toThrow(/none of that container's volumes/);
});

test.each([
  'mounts = [{ source = "/srv", target = "/srv" }]',
  'env_allowlist = ["TOKEN"]',
  'labels.team = "a"',
  'engine_network = "db"',
  'oci_runtime = "runc"',
  'read_only_root = false',
  'command_timeout = 61',
])("a repository's `%s` waits for trust", async (line) => {
  const { load, trust } = withFiles({
    user: '[policy]\nread_only_root = true\ncommand_timeout = 60',
    repo: `[policy]\n${line}`,
  });
  await expect(load()).rejects.toMatchObject({ code: 'UNTRUSTED_CONFIG' });
  await trust();
  await load();
});
