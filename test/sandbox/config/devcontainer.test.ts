// biome-ignore-all lint/suspicious/noTemplateCurlyInString: the specification writes its variables so.
import { spawnSync } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import fc from 'fast-check';
import { expect, test, vi } from 'vitest';
import { readCommands } from '../../../lib/sandbox/config/devcontainer/commands.ts';
import { Reading } from '../../../lib/sandbox/config/devcontainer/reading.ts';
import { render, templateOf } from '../../../lib/sandbox/config/devcontainer/variables.ts';
import { withFiles } from './files.ts';

const FILE = '.devcontainer/devcontainer.json';

function project(json, more = {}) {
  const files = withFiles();
  vi.stubEnv('PATH', join(files.place.repoRoot, '../bin'));
  const all = { ...(json && { [FILE]: typeof json === 'string' ? json : JSON.stringify(json) }), ...more };
  for (const [name, text] of Object.entries(all)) {
    const path = join(files.place.repoRoot, name);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, text, { mode: 0o755 });
  }
  return { ...files, root: files.place.repoRoot, trusted: () => files.trust().then(() => files.load()) };
}

const skipped = (config) => Object.values(config.devcontainer.notApplied).flat().sort();

test('a file like the Node template, as Windows saves it', async () => {
  const text = `\ufeff// For format details, see the specification.
    { "name": "Node.js", "image": "mcr.microsoft.com/devcontainers/typescript-node:1-22-bookworm",
      "features": { "ghcr.io/devcontainers/features/github-cli:1": {} },
      "forwardPorts": [3000, "localhost:9229", "db:5432"], /* and more */
      "postCreateCommand": "yarn install", "customizations": { "vscode": {} }, "remoteUser": "root", }`;
  const { refusal, trusted } = project(text.replaceAll('\n', '\r\n'));
  expect((await refusal()).message).toMatch(/devcontainer\.json reaches beyond.*typescript-node/s);
  const config = await trusted();
  expect(config.image.base).toBe('mcr.microsoft.com/devcontainers/typescript-node:1-22-bookworm');
  expect(config.workspace).toMatchObject({ after_setup: ['yarn install'], ports: [3000, 9229] });
  expect(skipped(config)).toEqual(['customizations', 'features', 'forwardPorts db:5432', 'name', 'remoteUser']);
  expect(Object.keys(config.devcontainer.notApplied).join()).toContain('@devcontainers/cli');
});

test("a file like Claude Code's: a build with arguments, and keys that would weaken the isolation", async () => {
  const build = { dockerfile: 'Dockerfile', context: '..', options: ['--network=host'], target: 'dev' };
  const args = {
    TZ: '${localEnv:NO_SUCH_ZONE:America/Los_Angeles}',
    V: '${localEnv:VARIANT}',
    T: '${localEnv:NPM_TOKEN}',
  };
  const weakening = {
    runArgs: ['--cap-add=NET_ADMIN'],
    mounts: ['source=/,target=/h'],
    privileged: true,
    initializeCommand: 'id',
  };
  const { refusal, trusted, root } = project(
    { build: { ...build, args }, ...weakening },
    { '.devcontainer/Dockerfile': 'FROM a' },
  );
  vi.stubEnv('VARIANT', '22');
  vi.stubEnv('NPM_TOKEN', 'made-up-token');
  expect((await refusal()).message).toMatch(/image\.dockerfile.*build\.context = "\.".*build\.args.*build\.target/s);
  const config = await trusted();
  expect(config.devcontainer.build).toMatchObject({
    context: root,
    args: { TZ: 'America/Los_Angeles', V: '22', T: '' },
  });
  expect(skipped(config)).toEqual(['NPM_TOKEN in build.args.T', 'build.options', ...Object.keys(weakening)].sort());
  vi.stubEnv('VARIANT', '24');
  expect((await refusal()).code).toBe('UNTRUSTED_CONFIG');
});

test("a file like Rails's: Compose is named, and the rest is applied", async () => {
  const compose = { dockerComposeFile: 'compose.yaml', service: 'app', workspaceFolder: '/workspaces/app' };
  const config = await project({ ...compose, containerEnv: { DB: 'x' }, onCreateCommand: 'bin/setup' }).load();
  expect(skipped(config)).toEqual(Object.keys(compose));
  expect(config.workspace.setup).toEqual(['DB=x sh -c bin/setup']);
});

test("a host's variable needs trust wherever it is used, and its value is never kept", async () => {
  const { refusal, trusted } = project({
    containerEnv: { A: '${containerWorkspaceFolder}/a', B: 'gone', HOME: '/root' },
    remoteEnv: {
      B: null,
      C: '${containerEnv:A}/c',
      PATH: '${containerEnv:PATH}:/x',
      D: '${localEnv:ONE}',
      E: 'e${localEnv:ONE}',
    },
    onCreateCommand: 'echo ${localEnv:TWO}',
  });
  vi.stubEnv('ONE', 'made-up-one');
  vi.stubEnv('TWO', 'made-up-two');
  expect((await refusal()).message).toMatch(/"ONE".*"TWO"/s);
  const config = await trusted();
  expect(config.env).toEqual({
    A: '/workspace/a',
    C: '/workspace/a/c',
    D: { from_host: 'ONE' },
    LOCAL_ENV_TWO: { from_host: 'TWO' },
  });
  expect(render(config.devcontainer.imageEnv.PATH, { PATH: '/bin' })).toBe('/bin:/x');
  expect(skipped(config)).toEqual(['containerEnv.HOME', 'remoteEnv.E']);
  expect(config.workspace.setup).toEqual([]);
  expect(JSON.stringify(config)).not.toContain('made-up');
});

test('Features need trust where the tool is there to install them', async () => {
  const { refusal } = project({ features: { 'ghcr.io/a/b:1': '2', off: false } }, { '../bin/devcontainer': '' });
  expect((await refusal()).message).toContain('features = {"ghcr.io/a/b:1":{"version":"2"}}');
});

test('our own file wins, and the other places are found', async () => {
  expect((await project('{ broken', { '.agent-infra.toml': '' }).load()).devcontainer).toBeUndefined();
  expect((await project(undefined, { '.devcontainer.json': '{"image":"node:22"}' }).load()).image.base).toBe('node:22');
  const several = await project(undefined, {
    '.devcontainer/a/devcontainer.json': '',
    '.devcontainer/b/devcontainer.json': '{}',
  }).load();
  expect(skipped(several)).toEqual(['.devcontainer/b/devcontainer.json']);
});

test.each([
  ['{\n"image": "a"\n"b": 1}', ':3: not valid JSON: comma expected'],
  ['{"postCreateCommand": 3}', 'postCreateCommand must be text'],
  ['{"build": {"dockerfile": "devcontainer.json", "context": "../.."}}', 'build.context must name a folder inside'],
  ['{"build": {"dockerfile": "missing"}}', 'does not exist'],
  ['['.repeat(100_000), 'nested too deeply'],
])('mistake %# is named', async (text, words) => {
  expect((await project(text).refusal()).message).toContain(words);
});

function run(postCreateCommand) {
  const reading = new Reading({ owner: 'repository', name: '/app/.devcontainer.json', folder: '/app' }, []);
  const [script] = readCommands(reading, { postCreateCommand }).after_setup;
  return spawnSync('sh', ['-ec', script], { encoding: 'utf8', env: { PATH: '/usr/bin:/bin', SET: 'a b' } });
}

test('commands run as the specification says', () => {
  expect(run('false; echo on').stdout).toBe('on\n');
  expect(run("echo '${containerEnv:SET}' ${containerEnv:UNSET:c:d} ${localWorkspaceFolderBasename}").stdout).toBe(
    'a b c:d app\n',
  );
  expect(run({ fails: 'exit 3', ends: ['echo', 'too'] })).toMatchObject({ status: 3, stdout: 'too\n' });
});

test("a list's words reach the program as they are, and so does text with no variable", () => {
  const words = fc.array(
    fc.string().filter((word) => !word.includes('${')),
    { minLength: 1 },
  );
  const property = fc.property(words, (list) => {
    expect(run(['printf', '%s\\n', ...list]).stdout).toBe(`${list.join('\n')}\n`);
    const text = `${list.join(' ')}\${HOME:-x}`;
    expect(render(templateOf(text, '/app'))).toBe(text);
  });
  fc.assert(property, { seed: 5, numRuns: 30 });
});
