import { existsSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { readHostGitConfig } from '../../../lib/sandbox/gitconfig/host-config.ts';
import { Git } from '../../../lib/sandbox/shared/git.ts';
import { allowedSigners, openPgpPublicKey } from '../../../lib/sandbox/signing/public-keys.ts';
import { signCommits } from '../../../lib/sandbox/signing/rewrite.ts';
import { findSigner } from '../../../lib/sandbox/signing/signer.ts';
import { makeWorld, type World } from '../../support/index.ts';
import { makeGpgKey, makeSshKey, setGlobal, startSshAgent, stopGpg } from './keys.ts';

let world: World;
let repo: string;
const git = (...args) => world.git(repo, ...args);
const commit = (message, ...args) => git('commit', '--allow-empty', '-m', message, ...args);

beforeEach(async () => {
  world = makeWorld();
  world.enter();
  repo = await world.repo();
  await git('switch', '-c', 'topic');
  await commit('One');
});
afterEach(async () => {
  vi.useRealTimers();
  await stopGpg(world);
  await world.cleanup();
});

async function host(extra = {}) {
  const env = { ...world.env, ...extra };
  const commonDir = join(repo, '.git');
  const config = await readHostGitConfig(commonDir, env);
  return { config, signer: await findSigner({ commonDir, root: repo }, config, env) };
}

const sign = async (extra?) => signCommits(new Git(join(repo, '.git')), (await host(extra)).signer, 'topic');
const verdicts = () => git('log', '--format=%G?', 'topic').then((text) => text.replaceAll('\n', ''));

async function useSshKey(passphrase?) {
  const key = await makeSshKey(world, 'sign', passphrase);
  await setGlobal(world, {
    'gpg.format': 'ssh',
    'gpg.ssh.allowedSignersFile': key.signers,
    'user.signingKey': key.path,
  });
  return key;
}

test("gpg signs with the committer's key, and only that key is exported", async () => {
  await makeGpgKey(world, 'Friend <friend@example.com>');
  const fingerprint = await makeGpgKey(world);
  await sign();
  expect(await git('log', '-1', '--format=%G? %GF')).toBe(`G ${fingerprint}`);
  const shown = await world.ok('gpg', ['--show-keys'], { input: await openPgpPublicKey((await host()).signer) });
  expect(shown).toContain(fingerprint);
  expect(shown).not.toMatch(/friend|^sec/m);
});

test.each([
  ['a public key file', () => ({ 'user.signingKey': '~/.ssh/sign.pub' })],
  ['a literal key', (key) => ({ 'user.signingKey': `key::${key.publicKey}` })],
  ['a key command', () => ({ 'user.signingKey': '', 'gpg.ssh.defaultKeyCommand': 'ssh-add -L' })],
])('an agent signs for %s', async (_, settings) => {
  const key = await useSshKey();
  const { env } = await startSshAgent(world, 'agent', key.path);
  rmSync(key.path);
  await setGlobal(world, settings(key));
  await sign(env);
  expect(await verdicts()).toBe('GN');
  expect(await allowedSigners((await host(env)).signer, [])).toContain(key.publicKey.split(' ')[1]);
});

test('only the public half of a secret key file is given out', async () => {
  const key = await useSshKey();
  rmSync(`${key.path}.pub`);
  const [type, blob] = key.publicKey.split(' ');
  expect((await allowedSigners((await host()).signer, [])).trim()).toBe(
    `test@example.com namespaces="git" ${type} ${blob}`,
  );
});

test('a locked key is an error that names the cause, and the branch stays', async () => {
  await makeGpgKey(world, undefined, 'made-up');
  world.write(join(world.home, '.gnupg/gpg-agent.conf'), 'pinentry-program /nonexistent\n');
  await stopGpg(world);
  await expect(sign()).rejects.toMatchObject({ code: 'SIGN_FAILED', message: expect.stringMatching(/pinentry/i) });
  expect(await verdicts()).toBe('NN');
});

test('a signer that succeeds without signing is an error', async () => {
  await useSshKey();
  await setGlobal(world, { 'gpg.ssh.program': 'true' });
  await expect(sign()).rejects.toMatchObject({ code: 'SIGN_FAILED' });
});

test('a signer that waits for a person times out', async () => {
  const waiting = join(world.root, 'waiting');
  const program = world.write(join(world.bin, 'signer'), `#!/bin/sh\ntouch ${waiting}\nexec sleep 600\n`, 0o755);
  await setGlobal(world, { 'gpg.program': program });
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
  const failure = sign().catch((error) => error);
  await vi.waitUntil(() => existsSync(waiting), { timeout: 20_000 });
  vi.advanceTimersByTime(60_000);
  expect(await failure).toMatchObject({ code: 'SIGN_TIMEOUT', hint: expect.stringContaining('git.sign = "merge"') });
});

test("signing a branch keeps its shape, authors and bytes, leaves others' commits alone, and runs no hook", async () => {
  await useSshKey();
  const message = world.write(join(world.root, 'message'), Buffer.from('Caf\xe9\n\ngpgsig no\nparent 1\n', 'latin1'));
  await git('-c', 'i18n.commitEncoding=latin1', '-c', 'user.name=Agent', 'commit', '--allow-empty', '-F', message);
  await commit('Signed already', '-S');
  await git('switch', 'main');
  await commit('On main');
  await git('switch', 'topic');
  await git('merge', '--no-edit', 'main');
  world.write(join(repo, '.git/hooks/reference-transaction'), '#!/bin/sh\nexit 1\n', 0o755);
  const shape = () => git('log', '--graph', '--format=%T %an %ad %cd %B');
  const before = await shape();

  const { signed, from, to } = await sign();
  expect(signed).toBe(4);
  expect(await shape()).toBe(before);
  expect(await git('log', '--format=%G?%cn', 'main..topic')).toBe('GTest\nGTest\nGTest\nGTest');
  expect(await git('rev-parse', 'topic^2', 'topic@{1}')).toBe(`${await git('rev-parse', 'main')}\n${from}`);
  expect(readFileSync(join(repo, '.git/refs/heads/topic'), 'utf8').trim()).toBe(to);
  await git('fsck', '--strict');
  expect(await sign()).toEqual({ signed: 0, from: to, to });
});

test('signs in a SHA-256 repository', async () => {
  await useSshKey();
  repo = world.mkdir(join(world.root, 'sha256'));
  await git('init', '--object-format=sha256', '-b', 'topic');
  await commit('One');
  await sign();
  expect(await verdicts()).toBe('G');
});
