import { resolve } from 'node:path';
import { type GitConfigEntry, lastValue } from '../gitconfig/host-config.ts';
import { readSettingFile } from '../gitconfig/host-files.ts';
import { SandboxError } from '../shared/errors.ts';
import { expandHome } from '../shared/host-paths.ts';
import { run } from '../shared/run.ts';
import type { Signer } from './signer.ts';
import { findSshKey } from './ssh-key.ts';

const TIMEOUT_MS = 5000;

/** Takes only a public key from a text, so that nothing of a secret key's file can pass. */
function publicKeyIn(text: string | undefined): string | undefined {
  return /^\s*((?:ssh|ecdsa|sk)-[\w@.-]+ AAAA[\w+/=]+)/.exec(text ?? '')?.[1];
}

async function sshPublicKey(signer: Signer): Promise<string | undefined> {
  const { literal, path } = await findSshKey(signer);
  if (path === undefined) return publicKeyIn(literal);
  const written = [path, `${path}.pub`].map((file) => publicKeyIn(readSettingFile('user.signingKey', file)));
  const derive = ['-y', '-P', '', '-f', path];
  return (
    written.find(Boolean) ??
    publicKeyIn((await run('ssh-keygen', derive, { env: signer.env, timeoutMs: TIMEOUT_MS })).stdout)
  );
}

/** The host's allowed signers, and the user's own key. */
export async function allowedSigners(signer: Signer, config: readonly GitConfigEntry[]): Promise<string> {
  const key = 'gpg.ssh.allowedSignersFile';
  const path = lastValue(config, key);
  const listed = (path && readSettingFile(key, resolve(signer.cwd, expandHome(path, signer.env)))) || '';
  const own = signer.format === 'ssh' ? await sshPublicKey(signer) : undefined;
  const email = /<([^\s",]+)>$/.exec(signer.identity)?.[1];
  return `${listed.replace(/^\ufeff|\r/g, '')}\n${own && email ? `${email} namespaces="git" ${own}\n` : ''}`;
}

/** The user's own OpenPGP key, armoured. The rest of the keyring is an address book, and stays on the host. */
export async function openPgpPublicKey({ program, key, identity, cwd, env }: Signer): Promise<string> {
  const args = ['--batch', '--armor', '--export-options', 'export-minimal', '--export', '--'];
  // With a `!`, gpg would export that subkey alone.
  const name = (key ?? identity).replace(/!$/, '');
  const { stdout } = await run(program, [...args, name], { cwd, env, timeoutMs: TIMEOUT_MS });
  if (stdout.startsWith('-----BEGIN PGP PUBLIC KEY BLOCK-----')) return stdout;
  throw new SandboxError('SIGN_NOT_SET_UP', `${program} has no key for ${name}.`, 'Check user.signingKey on the host.');
}
