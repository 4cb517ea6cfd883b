import { execInSandbox } from '../exec/collect.ts';
import type { Contribution, Feature, FeatureContext } from '../features.ts';
import { formatGitConfig, toEntries } from '../gitconfig/format.ts';
import { type GitConfigEntry, isOn } from '../gitconfig/host-config.ts';
import type { SandboxRecord } from '../records/record.ts';
import { toSandboxError } from '../shared/errors.ts';
import { INSIDE, PLAIN_NODE } from '../shared/layout.ts';
import { allowedSigners, openPgpPublicKey } from './public-keys.ts';
import { findSigner, formatOf, hostSigns, SIGNING_SWITCHES } from './signer.ts';

const PUBLIC_KEY = 'signing/public-key.asc';
const ALLOWED_SIGNERS = 'signing/allowed-signers';
const SETTINGS = 'signing/gitconfig';
const SHIM = 'signing/ssh-keygen';

/** Git runs one program both to make and to check an SSH signature. */
const SHIM_SCRIPT = `#!/bin/sh
[ "$1 $2" = "-Y sign" ] || exec ssh-keygen "$@"
${PLAIN_NODE} exec node ${INSIDE.worker} git-sign "$@"
`;

/** Imports the key, and trusts it as the user's own. */
const IMPORT_SCRIPT = `[ -s "$0" ] || exit 0
gpg --batch --quiet --no-autostart --import "$0" &&
  gpg --batch --with-colons --show-keys "$0" | grep -A 1 ^pub: | sed -n 's/^fpr:*\\([^:]*\\).*/\\1:6:/p' |
  gpg --batch --quiet --import-ownertrust &&
  gpg --batch --quiet --check-trustdb`;

function applies({ config }: SandboxRecord, host: readonly GitConfigEntry[]): boolean {
  return config.git.sign !== 'off' && hostSigns(host);
}

function cannotVerify({ onProgress }: FeatureContext, why: string): void {
  onProgress?.({ type: 'notice', message: `Your signatures cannot be verified inside the sandbox: ${why}` });
}

/**
 * Makes git inside sign what host git signs, in the project, its submodules and the repositories nested in it. A test
 * suite's repositories have identities of their own, which the host would refuse.
 */
function signingSettings(host: readonly GitConfigEntry[]): Contribution {
  const settings = toEntries({
    ...Object.fromEntries(SIGNING_SWITCHES.map((key) => [key, isOn(host, key) ? 'true' : undefined])),
    // Whatever the host's format: git stores the signature that it is given and verifies by its first line, and only
    // for this format does every version of git show why the signer failed.
    'gpg.format': 'ssh',
    'gpg.ssh.program': `${INSIDE.control}/${SHIM}`,
    'user.signingkey': 'on-the-host',
  });
  const gitDirs = [INSIDE.git, `${INSIDE.git}/`, `${INSIDE.workspace}/`];
  return {
    files: { [SETTINGS]: formatGitConfig(settings), [SHIM]: SHIM_SCRIPT },
    gitConfig: gitDirs.map((dir) => ({ key: `includeIf.gitdir:${dir}.path`, value: `${INSIDE.control}/${SETTINGS}` })),
  };
}

/** A key that cannot be read now must not stop a start: signing reports its own errors when it is tried. */
async function publicFiles(record: SandboxRecord, context: FeatureContext): Promise<Record<string, string>> {
  try {
    const signer = await findSigner(record.repo, context.hostGitConfig, process.env);
    return {
      [ALLOWED_SIGNERS]: await allowedSigners(signer, context.hostGitConfig),
      [PUBLIC_KEY]: signer.format === 'openpgp' ? await openPgpPublicKey(signer) : '',
    };
  } catch (error) {
    cannotVerify(context, toSandboxError(error).message);
    return { [ALLOWED_SIGNERS]: '' };
  }
}

export const signingFeature: Feature = {
  async prepare(record, context) {
    if (!applies(record, context.hostGitConfig)) return {};
    const { files, gitConfig = [] } = record.config.git.sign === 'auto' ? signingSettings(context.hostGitConfig) : {};
    return {
      files: { ...files, ...(await publicFiles(record, context)) },
      gitConfig: [...gitConfig, { key: 'gpg.ssh.allowedSignersFile', value: `${INSIDE.control}/${ALLOWED_SIGNERS}` }],
    };
  },

  async started(record, context) {
    if (!applies(record, context.hostGitConfig) || formatOf(context.hostGitConfig) !== 'openpgp') return [];
    const argv = ['sh', '-c', IMPORT_SCRIPT, `${INSIDE.control}/${PUBLIC_KEY}`];
    const options = { argv, signal: context.signal, timeoutMs: 30_000, maxOutputBytes: 1024 };
    const { exitCode, stderr } = await execInSandbox(record, options);
    if (exitCode !== 0) cannotVerify(context, stderr.trim());
    return [];
  },
};
