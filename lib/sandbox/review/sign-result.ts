import { isOn, lastValue } from '../gitconfig/host-config.ts';
import { plural } from '../shared/text.ts';
import { ownCommits, signCopies } from '../signing/rewrite.ts';
import { findSigner, hostSigns } from '../signing/signer.ts';
import type { Composed, Composition } from './compose.ts';
import { storeGit } from './inert.ts';

/**
 * Signs what the merge made if the user's git would, and with `git.sign = "merge"` the branch's own commits too. Gives
 * the signed copy of each, which has the same tree. No ref moves.
 */
export async function signResult(
  { record, config, target, signal }: Composition,
  { result, made }: Composed,
): Promise<{ copies: Map<string, string>; warnings: string[] }> {
  const git = storeGit(record.repo);
  const all = record.config.git.sign === 'merge' && (hostSigns(config) || !!lastValue(config, 'user.signingKey'));
  const commits = all ? await ownCommits(git, record.branch, result) : isOn(config, 'commit.gpgSign') ? made : [];
  const shared = all
    ? Number(await git.text(['rev-list', '--count', `${target}..${result}`, '--'])) - commits.length
    : 0;
  const warning = `No signature was added to ${plural(shared, 'commit')} that another branch, a remote or a tag also holds.`;
  const signer = commits.length > 0 && (await findSigner(record.repo, config, process.env));
  return {
    copies: signer ? await signCopies(git, signer, commits, signal) : new Map(),
    warnings: shared > 0 ? [warning] : [],
  };
}
