import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { withFiles } from './files.ts';

test('with no files, every default is filled in, as plain JSON of its own', async () => {
  const { load } = withFiles();
  const config = await load();
  expect(config).toMatchObject({
    backend: 'auto',
    image: { packages: [], layer: true },
    selinux: { relabel: true },
    network: { mode: 'allowlist', allow: [], allow_private: [], host_ports: [] },
    git: { host_hooks: false, trusted_filters: [], push: false, sign: 'auto' },
    github: { enabled: false },
  });
  expect(config.limits).toEqual({});
  expect(config).not.toHaveProperty('runtimes');
  expect(JSON.parse(JSON.stringify(config))).toStrictEqual(config);
  config.image.packages.push('jq');
  expect((await load({ repoRoot: undefined })).image.packages).toEqual([]);
});

test('flags win over profiles, profiles over files, and the repository over the user', async () => {
  const { load } = withFiles({
    user: 'limits = { cpus = 8, pids = 900 }\n[profiles.a]\nlimits.cpus = 6\n[profiles.b]\nlimits.cpus = 5',
    repo: 'limits.cpus = 7\n[profiles.b]\nlimits.cpus = 4',
  });
  expect((await load()).limits).toEqual({ cpus: 7, pids: 900 });
  expect((await load({ profile: 'a' })).limits.cpus).toBe(6);
  expect((await load({ profile: 'b' })).limits.cpus).toBe(4);
  const overrides = { backend: undefined, limits: { cpus: '3', pids: undefined } };
  expect((await load({ profile: 'b', overrides })).limits).toEqual({ cpus: 3, pids: 900 });
});

test('lists that grant add up, other lists replace, and only own hosts may be private', async () => {
  const { load, trust } = withFiles({
    user: 'runtimes = ["node22"]\nimage.packages = ["jq"]\nnetwork.allow = ["own.example.com"]',
    repo: 'runtimes = []\nimage.packages = ["make", "jq"]\nnetwork.allow = ["repo.example.com", "own.example.com"]',
  });
  await trust();
  const config = await load({ overrides: { network: { allow: ['flag.example.com'] } } });
  expect(config.runtimes).toEqual([]);
  expect(config.image.packages).toEqual(['jq', 'make']);
  expect(config.network.allow).toEqual(['own.example.com', 'repo.example.com', 'flag.example.com']);
  expect(config.network.allow_private).toEqual(['own.example.com', 'flag.example.com']);
});

test('a Dockerfile is found from the file that names it, and a base replaces it', async () => {
  const { load, home } = withFiles({ user: 'image.dockerfile = "mine"\nprofiles.p.image.dockerfile = "~/other"' });
  writeFileSync(join(home, '.agent-infra/mine'), '');
  writeFileSync(join(home, 'other'), '');
  expect((await load()).image.dockerfile).toBe(join(home, '.agent-infra/mine'));
  expect((await load({ profile: 'p' })).image.dockerfile).toBe(join(home, 'other'));
  const { image } = await load({ overrides: { image: { base: 'my/base:1' } } });
  expect(image).toEqual({ base: 'my/base:1', packages: [], layer: true });
});

test('an unknown profile is refused with the nearest one', async () => {
  const { refusal } = withFiles({ repo: '[profiles.review]' });
  expect(await refusal({ profile: 'reveiw' })).toMatchObject({
    code: 'UNKNOWN_PROFILE',
    message: expect.stringContaining('did you mean "review"?'),
  });
  expect((await refusal({ profile: 'constructor' })).code).toBe('UNKNOWN_PROFILE');
});

test('every problem of both files and the flags is reported at once, with its line', async () => {
  const { refusal, userFile, repoFile } = withFiles({
    user: '# mine\nBackend = "docker"\ntools = ["claud-code"]',
    repo: [
      'cpus = 2',
      'engine = "./evil"',
      '[limits]',
      'memroy = "1g"',
      'runtimes = ["node22"]',
      '[network]',
      'mode = "ful"',
      'host_ports = [80, 0]',
      '[profiles.x]',
      'git.push = "yes"',
    ].join('\n'),
  });
  const error = await refusal({ overrides: { limits: { cpus: 'many' } } });
  expect(error.code).toBe('INVALID_CONFIG');
  expect(error.message.split('\n  ')).toEqual([
    'The settings have 10 problems:',
    `${userFile}:2: Backend is not a setting; did you mean "backend"?`,
    `${userFile}:3: tools ("claud-code") is not known; did you mean "claude-code"?`,
    `${repoFile}:1: cpus is not a setting here; it belongs under [limits]`,
    `${repoFile}:2: engine cannot be set by a repository; move it to ${userFile}`,
    `${repoFile}:4: limits.memroy is not a setting; did you mean "memory"?`,
    `${repoFile}:5: limits.runtimes is not a setting here; move it above the first [table]`,
    `${repoFile}:7: network.mode ("ful") must be one of "none", "allowlist", "full"; did you mean "full"?`,
    `${repoFile}:8: network.host_ports (0) must be a whole number from 1 to 65535`,
    `${repoFile}:10: profiles.x.git.push ("yes") must be true or false, without quotes`,
    'options: limits.cpus ("many") must be a number from 0.01 to 4096, such as 2 or 0.5',
  ]);
});

test('a BOM, CRLF, letter case and stray spaces change nothing', async () => {
  const { load, userFile } = withFiles({
    user: 'backend = "podman"\nruntimes = ["node22"]\nlimits.memory = "1g"\nnetwork.allow = ["a.example.com"]\n',
  });
  const clean = await load();
  const lines = ['\ufeffbackend = " Podman" ', ' runtimes=["Node22 "]', 'limits.memory = "1 GB"'];
  writeFileSync(userFile, [...lines, 'network.allow = ["A.Example.com ", "https://a.example.com/"]'].join('\r\n'));
  expect(await load()).toEqual(clean);
});

test.each([
  ['bad syntax', 'a = 1\nkey = sk-secret', ':2: not valid TOML at column 7'],
  ['a bare word', 'backend = podman', 'text needs quotes'],
  ['a no-break space', 'backend =\u00a0"auto"', 'U+00A0'],
  ['curly quotes', 'backend = \u201cauto\u201d', 'U+201C'],
  ['UTF-16', Buffer.from('\ufeffbackend = "auto"', 'utf16le'), 'save it as UTF-8'],
  ['a huge file', '#'.repeat(300_000), 'too large'],
  ['deep nesting', `a = ${'['.repeat(5000)}`, 'not valid TOML'],
  ['endless problems', Array.from({ length: 9000 }, (_, n) => `k${n} = 1`).join('\n'), 'and 8950 more'],
  ['an array of tables', '[[network]]', 'network must be a table'],
  ['a date for a table', 'limits = 2020-01-01', 'limits must be a table'],
  ['a text for a list', 'network.allow = "a.com"', 'must be a list'],
  ['two hosts in one entry', 'network.allow = ["a.com, b.com"]', 'must be a host'],
  ['a prototype key', '[__proto__]\nbackend = "docker"', '__proto__ is not a setting'],
  ['a derived key', 'network.allow_private = ["a.com"]', 'allow_private is not a setting'],
  ['a singular', '[profile.review]', 'did you mean "profiles"?'],
  ['nested profiles', '[profiles.a.profiles.b]', 'profiles.a.profiles is not a setting'],
  ['terminal escapes', '"\\u001b[2J\\u009b" = 1', '"\\u001b[2J\\u{9b}" is not a setting'],
  ['two bases', 'image = { base = "node", dockerfile = ".agent-infra.toml" }', 'keep one'],
  ['a missing Dockerfile', 'image.dockerfile = "nope"', 'does not exist'],
  ['a folder for a Dockerfile', 'image.dockerfile = "."', 'not an ordinary file'],
])('%s is refused with its cause', async (_name, repo, cause) => {
  const error = await withFiles({ repo }).refusal();
  expect(error.code).toBe('INVALID_CONFIG');
  expect(error.message).toContain(cause);
  expect(error.message).not.toContain('sk-secret');
});

test("the user's file may be a link; a repository's links lead nowhere outside it", async () => {
  const { load, refusal, home, place, userFile, repoFile } = withFiles();
  writeFileSync(join(home, 'dotfile'), 'backend = "podman"');
  symlinkSync(join(home, 'dotfile'), userFile);
  expect((await load()).backend).toBe('podman');

  symlinkSync(join(home, 'dotfile'), join(place.repoRoot, 'Dockerfile'));
  for (const path of ['Dockerfile', '../dotfile', '~/dotfile']) {
    writeFileSync(repoFile, `image.dockerfile = "${path}"`);
    expect((await refusal()).message).toContain('must name a file inside the repository');
  }

  const repoRoot = join(home, 'linked');
  mkdirSync(repoRoot);
  symlinkSync(join(home, 'dotfile'), join(repoRoot, '.agent-infra.toml'));
  expect((await refusal({ repoRoot })).message).toContain('is a symlink');
});
