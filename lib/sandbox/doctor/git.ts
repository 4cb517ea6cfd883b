import { PROBE_TIMEOUT_MS } from '../backends/probe-cache.ts';
import { userGit } from '../git/user-git.ts';
import type { Repository } from '../records/record.ts';
import { MERGING_GIT } from '../review/merge-trees.ts';
import { type Finding, failed, ok, warning } from './check.ts';
import { recentEnough } from './host.ts';

const OLDEST_GIT = '2.34';

export async function checkGit(): Promise<Finding> {
  const { installed, major, minor, patch } = await userGit('/', PROBE_TIMEOUT_MS).version();
  if (!installed) return failed('git was not found.', 'Install git and put it on PATH.');
  const version = `${major}.${minor}.${patch}`;
  const found = recentEnough('git', version, OLDEST_GIT);
  if (found.status !== 'ok' || recentEnough('git', version, MERGING_GIT).status === 'ok') return found;
  const message = `With ${version}, \`merge\` lands only a branch that is up to date with its target, and \`ls\` warns of no conflicts.`;
  return warning(message, `Install git ${MERGING_GIT} or newer.`);
}

/** The host's git may guess an identity from the machine's name, but in a sandbox it cannot, and a commit fails. */
export async function checkIdentity({ commonDir }: Repository): Promise<Finding> {
  const { all } = await userGit(commonDir, PROBE_TIMEOUT_MS).listConfig();
  const { GIT_AUTHOR_NAME, GIT_AUTHOR_EMAIL, EMAIL } = process.env;
  const last = (key: string): string | undefined => [all[`author.${key}`] ?? all[`user.${key}`]].flat().at(-1);
  const [name, email] = [GIT_AUTHOR_NAME ?? last('name'), GIT_AUTHOR_EMAIL ?? last('email') ?? EMAIL];
  if (name && email) return ok(`${name} <${email}>`);
  const hint = 'Set `git config --global user.name` and `user.email`, then restart any sandbox.';
  return warning('Git has no name or e-mail address here, so commits in a sandbox would fail.', hint);
}
