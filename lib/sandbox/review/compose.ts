import { inertArgs } from '../git/inert-git.ts';
import { type GitConfigEntry, isOn, lastValue } from '../gitconfig/host-config.ts';
import type { SandboxRecord } from '../records/record.ts';
import { codeOf, SandboxError } from '../shared/errors.ts';
import { BOOKKEEPER, type Git } from '../shared/git.ts';
import { plural, records, shellQuote, someOf } from '../shared/text.ts';
import { storeGit } from './inert.ts';
import { mergeTrees } from './merge-trees.ts';

export type Strategy = 'merge' | 'squash' | 'rebase';

export interface Composition {
  record: SandboxRecord;
  config: GitConfigEntry[];
  strategy: Strategy;
  into: string;
  /** The target's tip, and the branch's commit. */
  target: string;
  tip: string;
  message?: string;
  signal?: AbortSignal;
}

export interface Composed {
  /** What the target would become. */
  result: string;
  /** The commits that were made for it, parents first. They are not signed yet. */
  made: string[];
}

const treeOf = (git: Git, commit: string): Promise<string> => git.text(['rev-parse', `${commit}^{tree}`]);

function commitTree(
  git: Git,
  tree: string,
  parents: string[],
  input: string,
  env?: NodeJS.ProcessEnv,
): Promise<string> {
  const args = ['commit-tree', '--no-gpg-sign', ...parents.flatMap((parent) => ['-p', parent]), tree];
  return git.text(args, { input: `${input.trim()}\n`, env });
}

async function cleanTree(
  { record, config, into, strategy, signal }: Composition,
  pair: [string, string],
): Promise<string> {
  const command = `ai sandbox exec ${shellQuote(record.branch)} -- git ${strategy === 'rebase' ? 'rebase' : 'merge'} ${shellQuote(into)}`;
  const { tree, conflicts } = await mergeTrees(record.repo, inertArgs(config), pair, { signal }).catch((error) => {
    if (codeOf(error) !== 'GIT_TOO_OLD') throw error;
    const hint = `Nothing was changed. Install that, or bring the branch up to date first: \`${command}\`. Then merge again.`;
    throw new SandboxError('GIT_TOO_OLD', `${record.branch} and ${into} have both moved on. ${error.message}`, hint);
  });
  if (!conflicts) return tree;
  const where = conflicts.length > 0 ? ` in ${plural(conflicts.length, 'file')}: ${someOf(conflicts, 10)}` : '';
  const hint = `Nothing was changed. Resolve it in the sandbox, or have the agent do so: \`${command}\`. Then merge again.`;
  throw new SandboxError('MERGE_CONFLICT', `${record.branch} conflicts with ${into}${where}.`, hint);
}

/** Keeps the author, the message and its encoding byte for byte. Text is Latin-1. */
async function copyCommit(git: Git, id: string, tree: string, parent: string): Promise<string> {
  const latin1 = { encoding: 'latin1' } as const;
  const [{ stdout: text }, committer] = await Promise.all([
    git.run(['cat-file', 'commit', id], latin1),
    git.run(['var', 'GIT_COMMITTER_IDENT'], latin1),
  ]);
  const end = text.indexOf('\n\n') + 1 || text.length;
  const header = (name: string): string => new RegExp(`^${name} [^\\n]*\\n`, 'm').exec(text.slice(0, end))?.[0] ?? '';
  const copy = `tree ${tree}\nparent ${parent}\n${header('author')}committer ${committer.stdout}${header('encoding')}${text.slice(end)}`;
  return git.text(['hash-object', '-t', 'commit', '-w', '--stdin'], { input: Buffer.from(copy, 'latin1') });
}

async function rebase(plan: Composition): Promise<Composed> {
  const { record, target, tip, into } = plan;
  const git = storeGit(record.repo);
  // As in `git rebase`, a commit whose patch the target has already is passed over.
  const range = ['--cherry-pick', '--right-only', `${target}...${tip}`, '--'];
  const listing = await git.text(['rev-list', '--reverse', '--topo-order', '--parents', ...range]);
  const commits = records(listing).map((line) => line.split(' ') as [string, ...string[]]);
  const linear = commits.every((commit) => commit.length === 2);
  if (linear && commits[0]?.[1] === target) return { result: tip, made: [] };
  const made: string[] = [];
  let tree = await treeOf(git, target);
  for (const [id, parent] of commits.filter((commit) => commit.length === 2) as [string, string][]) {
    // Our tree on the commit's own parent makes that parent the merge base, as in a cherry-pick.
    const picked = await cleanTree(plan, [await commitTree(git, tree, [parent], 'pick', BOOKKEEPER), id]);
    if (picked === tree) continue;
    made.push(await copyCommit(git, id, picked, made.at(-1) ?? target));
    tree = picked;
  }
  if (!linear && tree !== (await cleanTree(plan, [target, tip]))) {
    const message = `A merge commit of ${record.branch} has changes of its own, which a rebase onto ${into} would drop.`;
    throw new SandboxError(
      'MERGE_CONFLICT',
      message,
      'Nothing was changed. Merge it with --squash, or with neither option.',
    );
  }
  return { result: made.at(-1) ?? target, made };
}

async function squashMessage(git: Git, { record, target, tip }: Composition): Promise<string> {
  const args = [
    'rev-list',
    '--reverse',
    '--no-merges',
    '--no-commit-header',
    '--format=%B%x00',
    `${target}..${tip}`,
    '--',
  ];
  const messages = records(await git.text(args), '\0').map((message) => message.trim());
  if (messages.length === 1) return messages[0] as string;
  return [`Squash branch '${record.branch}'`, ...messages.map((message) => `* ${message}`)].join('\n\n');
}

/** Makes the commits that a merge would land. No ref and no file changes. */
export async function compose(plan: Composition): Promise<Composed> {
  const { record, config, strategy, into, target, tip, message } = plan;
  const git = storeGit(record.repo);
  if (await git.isAncestor(tip, target)) return { result: target, made: [] };
  if (strategy === 'rebase') return rebase(plan);
  const upToDate = await git.isAncestor(target, tip);
  if (strategy === 'merge') {
    const ff = lastValue(config, 'merge.ff');
    const wanted = ff === 'only' || (message === undefined && (ff === undefined || isOn(config, 'merge.ff')));
    if (wanted && upToDate) return { result: tip, made: [] };
    if (ff === 'only') {
      const why = `${into} has moved on, and your merge.ff setting allows no merge commit.`;
      throw new SandboxError('MERGE_FAILED', why, 'Add --rebase or --squash.');
    }
  }
  const tree = upToDate ? await treeOf(git, tip) : await cleanTree(plan, [target, tip]);
  if (strategy === 'squash' && tree === (await treeOf(git, target))) return { result: target, made: [] };
  const result =
    strategy === 'squash'
      ? await commitTree(git, tree, [target], message ?? (await squashMessage(git, plan)))
      : await commitTree(git, tree, [target, tip], message ?? `Merge branch '${record.branch}' into ${into}`);
  return { result, made: [result] };
}
