import { type GitConfigEntry, isOn, lastValue } from '../gitconfig/host-config.ts';
import type { Repository } from '../records/record.ts';
import { SandboxError } from '../shared/errors.ts';
import { expandHome } from '../shared/host-paths.ts';
import { run } from '../shared/run.ts';

/** How host git signs in one repository. */
export interface Signer {
  format: 'openpgp' | 'x509' | 'ssh';
  program: string;
  /** `user.signingKey`. */
  key?: string;
  /** `gpg.ssh.defaultKeyCommand`. */
  keyCommand?: string;
  /** The committer, as `Name <email>`. */
  identity: string;
  /** The main checkout, which a relative path in the settings starts from. */
  cwd: string;
  env: NodeJS.ProcessEnv;
}

export const SIGNING_SWITCHES = ['commit.gpgsign', 'tag.gpgsign', 'tag.forcesignannotated'];
const PROGRAMS = { openpgp: 'gpg', x509: 'gpgsm', ssh: 'ssh-keygen' };

export function hostSigns(config: readonly GitConfigEntry[]): boolean {
  return SIGNING_SWITCHES.some((key) => isOn(config, key));
}

export function formatOf(config: readonly GitConfigEntry[]): string {
  return lastValue(config, 'gpg.format') ?? 'openpgp';
}

export async function findSigner(
  repo: Repository,
  config: readonly GitConfigEntry[],
  env: NodeJS.ProcessEnv,
): Promise<Signer> {
  const format = formatOf(config);
  if (format !== 'openpgp' && format !== 'x509' && format !== 'ssh') {
    const message = `The host's gpg.format is "${format}".`;
    throw new SandboxError('SIGN_NOT_SET_UP', message, 'Set it to openpgp, x509 or ssh.');
  }
  const ident = await run('git', [`--git-dir=${repo.commonDir}`, 'var', 'GIT_COMMITTER_IDENT'], {
    env,
    allowFailure: true,
  });
  if (ident.exitCode !== 0) {
    const hint = 'Set user.name and user.email with `git config` on the host.';
    throw new SandboxError('SIGN_NOT_SET_UP', 'Git on the host has no identity to sign with.', hint);
  }
  const programKeys = [`gpg.${format}.program`, ...(format === 'openpgp' ? ['gpg.program'] : [])];
  return {
    format,
    program: expandHome(config.findLast(({ key }) => programKeys.includes(key))?.value ?? PROGRAMS[format], env),
    key: lastValue(config, 'user.signingkey') || undefined,
    keyCommand: lastValue(config, 'gpg.ssh.defaultkeycommand'),
    identity: ident.stdout.slice(0, ident.stdout.lastIndexOf('>') + 1),
    cwd: repo.root ?? repo.commonDir,
    env,
  };
}
