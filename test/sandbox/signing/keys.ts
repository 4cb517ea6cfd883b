import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { isAlive, until, type World } from '../../support/index.ts';

export async function setGlobal(world: World, settings: Record<string, string>) {
  for (const [key, value] of Object.entries(settings)) await world.ok('git', ['config', '--global', key, value]);
}

/** The agent ends a moment after `gpgconf` returns, and until then takes connections. */
export async function stopGpg(world: World) {
  const { stdout } = await world.run('gpg-connect-agent', ['--no-autostart', 'GETINFO pid', '/bye']);
  const pid = Number(/^D (\d+)/.exec(stdout)?.[1]);
  await world.run('gpgconf', ['--kill', 'all']);
  if (pid) await until(() => !isAlive(pid));
}

/** Makes the user an OpenPGP key, and gives its fingerprint. The caller calls `stopGpg`. */
export async function makeGpgKey(world: World, user = 'Test <test@example.com>', passphrase = '') {
  await world.ok('sh', ['-c', 'mkdir -p -m 700 ~/.gnupg && echo s2k-count 65536 > ~/.gnupg/gpg-agent.conf']);
  const generate = ['--batch', '--status-fd=1', '--pinentry-mode=loopback', `--passphrase=${passphrase}`];
  const status = await world.ok('gpg', [...generate, '--quick-generate-key', user, 'ed25519', 'sign']);
  return /KEY_CREATED . (\w+)/.exec(status)?.[1];
}

/** Makes the user an SSH key that host git accepts as the user's. */
export async function makeSshKey(world: World, name: string, passphrase = '') {
  const path = join(world.mkdir(join(world.home, '.ssh')), name);
  await world.ok('ssh-keygen', ['-q', '-t', 'ed25519', '-a', '1', '-N', passphrase, '-f', path]);
  const publicKey = readFileSync(`${path}.pub`, 'utf8').trim();
  const signers = world.write(join(world.home, '.ssh/allowed'), `test@example.com ${publicKey}\n`);
  return { path, publicKey, signers };
}

/** Starts an ssh-agent that holds a key, and gives the variable that leads to it. */
export async function startSshAgent(world: World, name: string, key: string) {
  const env = { SSH_AUTH_SOCK: join(world.root, name) };
  const agent = world.spawn('ssh-agent', ['-D', '-a', env.SSH_AUTH_SOCK]);
  await until(async () => (await world.run('ssh-add', [key], { env })).exitCode === 0);
  return { env, agent };
}
