import { SandboxError } from '../shared/errors.ts';
import type { Git } from '../shared/git.ts';
import { records } from '../shared/text.ts';
import { signPayload } from './sign.ts';
import type { Signer } from './signer.ts';

export interface SignedBranch {
  /** How many commits got a signature. */
  signed: number;
  /** The branch's tip, before and after. */
  from: string;
  to: string;
}

const SIGNATURE = /^gpgsig(-sha256)? .*\n( .*\n)*/gm;

/** The commits that no other branch, remote branch or tag has, parents first. Only these are safe to rewrite. */
export async function ownCommits(git: Git, branch: string, tip: string): Promise<string[]> {
  const others = ['--not', `--exclude=${branch}`, '--branches', '--remotes', '--tags'];
  return records(await git.text(['rev-list', '--reverse', '--topo-order', tip, ...others]));
}

/** Anyone can write a signature header, so only a good signature by a key that the user trusts counts. */
async function isSigned(git: Git, id: string): Promise<boolean> {
  return (await git.text(['rev-list', '-1', '--no-commit-header', '--format=%G?', id], { allowFailure: true })) === 'G';
}

/** The signed copy of a commit, or the commit itself where it is signed and its parents stay. Text is Latin-1. */
async function signCommit(
  git: Git,
  signer: Signer,
  id: string,
  copies: Map<string, string>,
  signal?: AbortSignal,
): Promise<string> {
  const { stdout: text } = await git.run(['cat-file', 'commit', id], { encoding: 'latin1' });
  const end = text.indexOf('\n\n') + 1;
  const [original, message] = [text.slice(0, end), text.slice(end)];
  const moved = original.replace(/^parent (.*)$/gm, (line, parent) =>
    copies.has(parent) ? `parent ${copies.get(parent)}` : line,
  );
  const unsigned = moved.replace(SIGNATURE, '');
  if (moved === original && unsigned !== original && (await isSigned(git, id))) return id;

  // Whoever signs becomes the committer, as in a rebase.
  const headers = unsigned.replace(
    /^committer .*>/m,
    () => `committer ${Buffer.from(signer.identity).toString('latin1')}`,
  );
  const signature = await signPayload(signer, Buffer.from(headers + message, 'latin1'), signal);
  const header = `${id.length === 64 ? 'gpgsig-sha256' : 'gpgsig'} ${signature.trimEnd().replaceAll('\n', '\n ')}\n`;
  const input = Buffer.from(headers + header + message, 'latin1');
  return git.text(['hash-object', '-t', 'commit', '-w', '--stdin'], { input });
}

/** Signs commits, given parents first, and gives the copy of each that needed one. */
export async function signCopies(
  git: Git,
  signer: Signer,
  ids: string[],
  signal?: AbortSignal,
): Promise<Map<string, string>> {
  const copies = new Map<string, string>();
  for (const id of ids) {
    const copy = await signCommit(git, signer, id, copies, signal);
    if (copy !== id) copies.set(id, copy);
  }
  return copies;
}

/**
 * Signs a branch's own unsigned commits. It copies commit objects and checks nothing out, so no hook, filter or merge
 * driver runs. Trees stay the same, and with them the index and the files. The branch moves last, or not at all.
 */
export async function signCommits(
  git: Git,
  signer: Signer,
  branch: string,
  signal?: AbortSignal,
): Promise<SignedBranch> {
  const ref = `refs/heads/${branch}`;
  const from = await git.text(['rev-parse', '--verify', ref]);
  const copies = await signCopies(git, signer, await ownCommits(git, branch, from), signal);
  const to = copies.get(from) ?? from;
  const { exitCode, stderr } = await git.run(['update-ref', '-m', 'agent-infra: sign', ref, to, from], {
    allowFailure: true,
  });
  if (exitCode !== 0) {
    const message = `${branch} changed while it was being signed, and was left as it is: ${stderr.trim()}`;
    throw new SandboxError('BRANCH_MOVED', message, 'Run the command again once the sandbox is idle.');
  }
  return { signed: copies.size, from, to };
}
