import { resolve } from 'node:path';
import { SandboxError } from '../shared/errors.ts';
import { expandHome } from '../shared/host-paths.ts';
import { run } from '../shared/run.ts';
import type { Signer } from './signer.ts';

/** A public key whose secret an agent or a password manager holds, or a key file. */
export type SshKey = { literal: string; path?: undefined } | { path: string; literal?: undefined };

const LITERAL = /^(?:key::|(?=ssh-))(.*)/;

/** The key that host git would give to its SSH signer. */
export async function findSshKey({ key, keyCommand, cwd, env }: Signer): Promise<SshKey> {
  if (key !== undefined) {
    const literal = LITERAL.exec(key)?.[1];
    return literal ? { literal } : { path: resolve(cwd, expandHome(key, env)) };
  }
  const listed =
    keyCommand && (await run('sh', ['-c', keyCommand], { cwd, env, timeoutMs: 10_000, allowFailure: true }));
  const literal = listed && LITERAL.exec(listed.stdout)?.[1];
  if (literal) return { literal };
  const message = 'Git on the host has no SSH signing key.';
  const hint = 'Set user.signingKey, or make gpg.ssh.defaultKeyCommand print a key.';
  throw new SandboxError('SIGN_NOT_SET_UP', message, hint);
}
