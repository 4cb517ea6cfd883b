import { readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { stringify } from 'smol-toml';
import { expect, test } from 'vitest';
import { grantTrust, pendingTrust, revokeTrust } from '../../../lib/sandbox/config/trust.ts';
import { withFiles } from './files.ts';

test.each([
  ['', 'network.mode = "full"'],
  ['network.mode = "none"', 'network.mode = "allowlist"'],
  ['', 'network.allow = ["a.example.com"]'],
  ['', 'network.host_ports = [5432]'],
  ['', 'image.base = "stranger/node:22"'],
  ['', 'image.base = "node:5000/stranger"'],
  ['image.base = "corp/base"', 'image.base = "node:22"'],
  ['', 'image.build_network = "host"'],
  ['', 'channel = "exec"'],
  ['backend = "podman"', 'backend = "bubblewrap"'],
  ['', 'backend = "kubernetes"'],
  ['', 'kubernetes.context = "production"'],
  ['kubernetes.runtime_class = "gvisor"', 'kubernetes.runtime_class = "runc"'],
  ['', 'kubernetes.registry = "stranger.example.com/images"'],
  ['', 'kubernetes.storage = "1t"'],
  ['tools = []', 'tools = ["codex"]'],
  ['limits.cpus = 1', 'limits.cpus = 2'],
  ['', 'limits.memory = "60t"'],
  ['', 'limits.pids = 100000'],
  ['spare = false', 'spare = true'],
  ['', 'git.push = true'],
  ['git.sign = "merge"', 'git.sign = "auto"'],
  ['', 'github.enabled = true'],
])('over %j, %j waits for trust', async (user, repo) => {
  const { load, refusal, trust } = withFiles({ user, repo });
  const error = await refusal();
  expect(error.code).toBe('UNTRUSTED_CONFIG');
  expect(error.message).toContain(`\n  ${repo.split(' ')[0]} = `);
  await trust();
  expect(await load()).not.toEqual(await load({ repoRoot: undefined }));
});

test.each([
  ['', 'backend = "podman"\nruntimes = ["node22"]\ntools = ["codex"]\nimage.packages = ["jq"]'],
  ['', 'image.base = "node:22-slim"\nlimits = { cpus = 2, memory = "256m", pids = 512 }'],
  ['', 'spare = false'],
  ['network.mode = "full"\ngit.push = true', 'network.mode = "none"\ngit = { push = false, sign = "off" }'],
  ['network.allow = ["a.com"]\ngithub.enabled = true', 'network.allow = ["A.com"]\ngithub.enabled = true'],
])('over %j, %j asks nothing', async (user, repo) => {
  const { load, place } = withFiles({ user, repo });
  await load();
  expect(await pendingTrust(place)).toBeUndefined();
});

test.each([
  'engine = "./run"',
  'git.host_hooks = true',
  'git.trusted_filters = ["x"]',
  'selinux.relabel = false',
  'profiles.p.engine = "./run"',
  'credentials.anthropic.key_command = "./run"',
])('no trust lets a repository set %j', async (repo) => {
  const { refusal, trust } = withFiles({ repo });
  await expect(trust()).rejects.toMatchObject({ code: 'INVALID_CONFIG' });
  expect((await refusal()).message).toContain('cannot be set by a repository');
});

test('harmless edits ask nothing, and a new value is the only one asked for', async () => {
  const { load, refusal, trust, repoFile, place } = withFiles({ repo: 'network.allow = ["a.com", "b.com", "c.com"]' });
  await trust();
  writeFileSync(repoFile, '# note\r\nimage.packages = ["jq"]\r\n[network]\r\nallow = ["C.com", "a.com"]');
  expect((await load()).network.allow).toEqual(['c.com', 'a.com']);

  writeFileSync(repoFile, 'network.allow = ["a.com", "d.com"]');
  expect((await refusal()).message.split('\n').slice(1)).toEqual([
    '  network.allow = "d.com" (lets the sandbox send data to this host)',
  ]);
  expect((await pendingTrust(place)).items).toMatchObject([{ key: 'network.allow', value: '"d.com"' }]);

  await trust();
  writeFileSync(repoFile, 'network.allow = ["b.com"]');
  expect((await refusal()).code).toBe('UNTRUSTED_CONFIG');
});

test("a Dockerfile's content is shown as text, and a change to it asks again", async () => {
  const { load, refusal, trust, place } = withFiles({ repo: 'image.dockerfile = "Dockerfile"' });
  const dockerfile = join(place.repoRoot, 'Dockerfile');
  writeFileSync(dockerfile, 'FROM node\nRUN hidden \x1b[2K\r');
  expect((await pendingTrust(place)).items[0].content).toBe('FROM node\nRUN hidden \\u{1b}[2K\\u{d}');
  await trust();
  expect((await load()).image.dockerfile).toBe(dockerfile);
  writeFileSync(dockerfile, 'FROM other');
  expect((await refusal()).message).toContain('has changed since you trusted it');
});

test('only what takes effect is asked for, and trust in a profile stays in it', async () => {
  const { load, refusal, trust, repoFile } = withFiles({ repo: 'profiles.open.network.mode = "full"' });
  await load();
  await load({ profile: 'open', overrides: { network: { mode: 'none' } } });
  expect((await refusal({ profile: 'open' })).message).toContain('profiles.open.network.mode = "full"');
  await trust();
  expect((await load({ profile: 'open' })).network.mode).toBe('full');
  writeFileSync(repoFile, 'network.mode = "full"');
  expect((await refusal()).code).toBe('UNTRUSTED_CONFIG');
});

test('a file that changes after it was shown is not trusted', async () => {
  const { refusal, place, repoFile } = withFiles({ repo: 'network.allow = ["a.com"]' });
  const { fingerprint } = await pendingTrust(place);
  writeFileSync(repoFile, 'network.mode = "full"');
  await expect(grantTrust(place, fingerprint)).rejects.toMatchObject({ code: 'CONFIG_CHANGED' });
  expect((await refusal()).code).toBe('UNTRUSTED_CONFIG');
});

test('trust holds for one repository, until it is revoked or its record is damaged', async () => {
  const { refusal, trust, place, home } = withFiles({ repo: 'git.push = true' });
  await trust();
  expect((await refusal({ commonDir: join(home, 'other/.git') })).code).toBe('UNTRUSTED_CONFIG');
  expect([revokeTrust(place), revokeTrust(place)]).toEqual([true, false]);
  expect((await refusal()).code).toBe('UNTRUSTED_CONFIG');
  await trust();
  const folder = join(home, '.agent-infra/trust');
  writeFileSync(join(folder, readdirSync(folder)[0]), '{');
  expect((await refusal()).code).toBe('UNTRUSTED_CONFIG');
});

const MODES = ['none', 'allowlist', 'full'];
const some = (fields) => fc.record(fields, { requiredKeys: [] });
const sections = {
  network: some({ mode: fc.constantFrom(...MODES), allow: fc.subarray(['a.com', 'b.com']) }),
  limits: some({ pids: fc.constantFrom(100, 4096, 9000) }),
  git: some({ push: fc.boolean() }),
};
const file = some({ ...sections, profiles: some({ p: some(sections) }) });

test('whatever the layers, an untrusted repository loosens nothing, and one grant is enough', async () => {
  const { load, trust, place, userFile, repoFile } = withFiles();
  const outcomes = new Set();
  const property = fc.asyncProperty(file, file, some(sections), fc.boolean(), async (user, repo, overrides, chosen) => {
    writeFileSync(userFile, stringify({ ...user, profiles: { p: {}, ...user.profiles } }));
    writeFileSync(repoFile, stringify(repo));
    revokeTrust(place);
    const options = { overrides, profile: chosen ? 'p' : undefined };
    const own = await load({ ...options, repoRoot: undefined });
    const config = await load(options).catch((error) => error);
    outcomes.add(config.code);
    if (config.code !== 'UNTRUSTED_CONFIG') {
      expect(MODES.indexOf(config.network.mode)).toBeLessThanOrEqual(MODES.indexOf(own.network.mode));
      expect(own.network.allow).toEqual(expect.arrayContaining(config.network.allow));
      expect(config.limits.pids ?? 4096).toBeLessThanOrEqual(own.limits.pids ?? 4096);
      expect(config.git.push && !own.git.push).toBe(false);
    }
    await trust();
    expect((await load(options)).network.allow_private).toEqual(own.network.allow);
  });
  await fc.assert(property, { seed: 1, numRuns: 200 });
  expect(outcomes).toEqual(new Set([undefined, 'UNTRUSTED_CONFIG']));
});
