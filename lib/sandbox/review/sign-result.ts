import { isOn, lastValue } from '../gitconfig/host-config.ts';
import { ownCommits, signCopies } from '../signing/rewrite.ts';
import { findSigner, hostSigns } from '../signing/signer.ts';
import type { Composed, Composition } from './compose.ts';
import { storeGit } from './inert.ts';

/**
 * Signs what the merge made if the user's git would, and with `git.sign = "merge"` the branch's own commits too. Gives
 * the signed copy of each, which has the same tree. No ref moves.
 */
export async function signResult(
  { record, config, signal }: Composition,
  { result, made }: Composed,
): Promise<Map<string, string>> {
  const git = storeGit(record.repo);
  const all = record.config.git.sign === 'merge' && (hostSigns(config) || !!lastValue(config, 'user.signingKey'));
  const commits = all ? await ownCommits(git, record.branch, result) : isOn(config, 'commit.gpgSign') ? made : [];
  if (commits.length === 0) return new Map();
  return signCopies(git, await findSigner(record.repo, config, process.env), commits, signal);
}
