import { mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { codeOf, SandboxError } from '../shared/errors.ts';
import { type RunOptions, run } from '../shared/run.ts';
import { printable, records } from '../shared/text.ts';
import { checkPayload } from './payload.ts';
import type { Signer } from './signer.ts';
import { findSshKey } from './ssh-key.ts';

const TIMEOUT_SECONDS = 60;
const HINT =
  'On the host, unlock the key (`ssh-add`, or sign something with gpg) and try again. ' +
  'If it needs you for every signature, set git.sign = "merge".';

function failure({ program }: Signer, stderr: string): SandboxError {
  const lines = new Set(records(stderr).filter((line) => !line.startsWith('[GNUPG:]')));
  const words = printable([...lines].slice(-3).join('; ').trim()) || 'it gave no signature';
  // This is all that gpg says where its passphrase prompt has no terminal.
  const why = /Inappropriate ioctl/.test(words) ? 'the key is locked, and pinentry has no terminal to ask on' : words;
  return new SandboxError('SIGN_FAILED', `The host's signer (${program}) failed: ${why.replace(/\.$/, '')}.`, HINT);
}

// Both call the program with git's own arguments, which are all that a password manager's signer understands.

async function signWithGpg(signer: Signer, payload: Buffer, options: RunOptions): Promise<string> {
  const args = ['--status-fd=2', '-bsau', signer.key ?? signer.identity];
  const { exitCode, stdout, stderr } = await run(signer.program, args, { ...options, input: payload });
  if (exitCode !== 0 || !/^\[GNUPG:\] SIG_CREATED /m.test(stderr)) throw failure(signer, stderr);
  return stdout;
}

async function signWithSsh(signer: Signer, payload: Buffer, options: RunOptions): Promise<string> {
  const key = await findSshKey(signer);
  const folder = await mkdtemp(join(tmpdir(), 'ai-sign-'));
  try {
    const keyFile = key.path ?? join(folder, 'key.pub');
    const file = join(folder, 'payload');
    if (key.literal) await writeFile(keyFile, `${key.literal}\n`, { mode: 0o600 });
    await writeFile(file, payload);
    const { exitCode, stderr } = await run(signer.program, ['-Y', 'sign', '-n', 'git', '-f', keyFile, file], options);
    if (exitCode !== 0) throw failure(signer, stderr);
    return await readFile(`${file}.sig`, 'utf8').catch(() => '');
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

/** Signs a commit or tag of the user's with the user's own signer, and gives the armoured signature. */
export async function signPayload(signer: Signer, payload: Buffer, signal?: AbortSignal): Promise<string> {
  checkPayload(payload, signer.identity);
  const options = { cwd: signer.cwd, env: signer.env, signal, timeoutMs: TIMEOUT_SECONDS * 1000, allowFailure: true };
  try {
    const signature = await (signer.format === 'ssh' ? signWithSsh : signWithGpg)(signer, payload, options);
    // Git would take empty output for a signature, and the commit would be unsigned.
    if (!signature.startsWith('-----BEGIN ')) throw failure(signer, '');
    return signature.replaceAll('\r', '');
  } catch (error) {
    if (codeOf(error) !== 'COMMAND_TIMEOUT') throw error;
    const message = `The host's signer (${signer.program}) gave no answer in ${TIMEOUT_SECONDS} s. It may be waiting for a passphrase or a touch.`;
    throw new SandboxError('SIGN_TIMEOUT', message, HINT);
  }
}
