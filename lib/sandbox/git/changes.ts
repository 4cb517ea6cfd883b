import { dirname } from 'node:path';
import { branchRef, type SandboxRecord, worktreeGit } from '../records/record.ts';
import { GITLINK_MODE } from '../shared/git.ts';
import { records } from '../shared/text.ts';

/** The agent can put a FIFO where git reads an ignore file. */
const PATIENCE = { timeoutMs: 20_000 };

/** The uncommitted paths, as host git sees them. An untracked nested repository is one path that ends in a slash. */
export async function changedPaths(record: SandboxRecord): Promise<string[]> {
  const args = ['status', '--porcelain', '-z', '--no-renames', '--untracked-files=all', '--ignore-submodules=dirty'];
  const { stdout } = await worktreeGit(record).run([...args, '--branch', '--no-ahead-behind'], PATIENCE);
  const [branch = '', ...lines] = records(stdout, '\0');
  // Once the branch is deleted, every file looks newly added.
  const unborn = branch.startsWith('## No commits yet');
  return lines.filter((line) => !unborn || !line.startsWith('A  ')).map((line) => line.slice(3));
}

export async function commitsAhead(record: SandboxRecord): Promise<number> {
  const git = worktreeGit(record);
  const count = (base: string): Promise<string> =>
    git.text(['rev-list', '--count', `${base}..${branchRef(record)}`, '--'], { allowFailure: true });
  return Number((await count(record.base)) || (await count(record.start.commit)));
}

/** The folders in which a change would show in `git status`, and the repositories that are committed as gitlinks. */
export async function worktreeShape(record: SandboxRecord): Promise<{ folders: Set<string>; gitlinks: string[] }> {
  const args = ['ls-files', '-z', '--stage', '--others', '--directory', '--exclude-standard'];
  const folders = new Set(['.']);
  const gitlinks: string[] = [];
  for (const entry of records((await worktreeGit(record).run(args, PATIENCE)).stdout, '\0')) {
    const path = entry.replace(/^\d{6} \w+ \d\t/, '');
    if (path !== entry && entry.startsWith(GITLINK_MODE)) gitlinks.push(path);
    for (let folder = dirname(`${path}_`); !folders.has(folder); folder = dirname(folder)) folders.add(folder);
  }
  return { folders, gitlinks };
}
